"""The pages of a clinic day: worklist, patient and calculator."""
