from .forest.estimator import RandomForest as RandomForest
from .ordinal.estimator import ProportionalOdds as ProportionalOdds
from .ordinal.selection import backward_aic as backward_aic
