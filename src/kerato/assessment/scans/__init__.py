"""One eye, from its scan to measures, signs, grades and scores."""

from kerato.assessment.scans.assess import assess
from kerato.assessment.scans.batch import Batch, Failure, assess_exams
from kerato.assessment.scans.facts import ScanFacts
from kerato.assessment.scans.result import Assessment

__all__ = ["Assessment", "Batch", "Failure", "ScanFacts", "assess", "assess_exams"]
