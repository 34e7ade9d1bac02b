"""Damaged exports give a result or a refusal that names the file, and never a different eye."""

import random
import warnings

import pytest

from kerato.assessment.scans import ScanFacts, assess
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.plain import to_json_text
from kerato.domain.scan import ScanFile
from kerato.readers.scans import Exam, is_scan, read_exam

ROUNDS = 60
JUNK = [
    b"",
    b"nan",
    b"inf",
    b"-1000",
    b"1e308",
    b"99999",
    b"0",
    b"-5",
    b'"',
    b"\x00",
    b"\xff",
    b";;",
    b"\n",
    b"[SYSTEM]",
]


def damaged(content, rng):
    lines = content.split(b"\n")
    worded = [at for at, line in enumerate(lines) if line[:1].isalpha() or line.startswith(b"[")]
    at = rng.choice(worded) if rng.random() < 0.5 else rng.randrange(len(lines))
    match rng.randrange(9):
        case 0:
            return content[: rng.randrange(len(content))]
        case 1:
            del lines[at : at + rng.choice([1, 1, 30, 140])]
        case 2:
            lines.insert(rng.randrange(len(lines)), lines[at])
        case 3:
            start = rng.randrange(len(content))
            return content[:start] + rng.randbytes(rng.randrange(4)) + content[start + rng.randrange(200) :]
        case 4:
            return content + content[: rng.randrange(2 * len(content))]
        case 5:
            lines[at] = lines[at].replace(b";", b";;", 1)
        case 6:
            place = rng.randrange(len(content))
            return content[:place] + bytes([content[place] ^ 1 << rng.randrange(7)]) + content[place + 1 :]
        case _:
            cells = lines[at].split(b";")
            cells[rng.randrange(len(cells))] = rng.choice(JUNK)
            lines[at] = b";".join(cells)
    return b"\n".join(lines)


def check(content, kmax_d):
    file = ScanFile("damaged.csv", content)
    is_scan(file)
    try:
        with warnings.catch_warnings(action="error"):
            eye = assess(read_exam(Exam(file.name, (file,))), ScanFacts(eye=Eye.OS))
    except KeratoError as error:
        assert file.name in str(error)
        return "refused"
    to_json_text(eye)
    assert eye.computed["kmax_d"] in (None, pytest.approx(kmax_d, abs=0.3))
    return "read"


@pytest.mark.parametrize("device", ["pentacam", "sirius", "ms39"])
def test_damaged_exports(cone, cone_files, device):
    rng, kmax_d = random.Random(device), cone.truth()["kmax_d"]
    outcomes = {check(damaged(cone_files[device][0].content, rng), kmax_d) for _ in range(ROUNDS)}
    assert outcomes == {"read", "refused"}
