"""From a table to the eyes, outcome and predictors of a study, with an account of everything left out."""

from kerato.studies.cohort.account import Account, LeftOut
from kerato.studies.cohort.build import build_cohort, read_for_study
from kerato.studies.cohort.result import Cohort

__all__ = ["Account", "Cohort", "LeftOut", "build_cohort", "read_for_study"]
