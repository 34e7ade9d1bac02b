"""The files that a command's paths lead to, less the command's own."""

from collections.abc import Sequence
from pathlib import Path

from kerato.domain.errors import KeratoError, Note, located
from kerato.readers.scans import Exam, find_exams, is_scan


def find_inputs(named: Sequence[Path], clinical: Path | None, outputs: Sequence[Path]) -> tuple[list[Exam], list[Path]]:
    """The scans, and the other files but the outputs and a clinical table that was not also named."""
    beside = {clinical.resolve()} if clinical else set()
    for output in outputs:
        if output.resolve() in {*beside, *map(Path.resolve, named)} or is_scan(output):
            raise KeratoError(located("this output would replace an input", file=output, remedy="Choose another name."))
    found, outright, ours = find_exams(named), set(named), {*beside, *map(Path.resolve, outputs)}
    others = map(Path, map(str, found.others))
    return list(found.exams), [path for path in others if path in outright or path.resolve() not in ours]


def passed_over(path: Path, remedy: str = "") -> Note:
    what = "a hidden or linked folder" if path.is_dir() else "not a scan"
    return Note("not_a_scan", f"{path} is {what}, and was passed over. {remedy}".strip())
