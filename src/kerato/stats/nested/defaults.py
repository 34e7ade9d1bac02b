"""A nested run's usual sizes. They stand apart from NumPy so that the command's help can show them at once."""

FOLDS = 10
TREES = 500
SHUFFLES = 20
