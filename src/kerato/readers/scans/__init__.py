"""Tomographers' exports to scans. The format is recognised from content."""

from kerato.readers.scans.exams import Exam, Found, find_exams, group_exams, is_scan, read_exam
from kerato.readers.scans.export import MAX_FILE_BYTES
from kerato.readers.scans.pentacam import NoHeights

__all__ = ["MAX_FILE_BYTES", "Exam", "Found", "NoHeights", "find_exams", "group_exams", "is_scan", "read_exam"]
