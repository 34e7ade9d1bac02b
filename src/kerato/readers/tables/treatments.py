"""What a clinic's words say of an eye's treatment."""

import re

from kerato.domain.visit import CXL, NO_SURGERY
from kerato.domain.words import compact, vocabulary, words

# Under these headers there also stand spectacles and drops.
LOOSE_HEADERS = ("treatment", "treatments", "previoustreatment", "procedure", "intervention")

_OPERATIONS = vocabulary(
    {
        "graft": "graft, transplant, keratoplasty, pk, pkp, dalk",
        "rings": "ring, rings, icrs, intacs, keraring, ferrara, myoring, cairs",
        "laser": "laser, lasik, lasek, prk, ptk, smile, transprk",
    }
)
_CROSS_LINKING = re.compile(r"cxl|crosslink|epion|epioff|^accelerated$")
_NOT_DONE = re.compile(
    r"\b(planned|pending|listed|booked|scheduled|awaiting|waiting|advised|recommended|offered|consider|declined|refused"
    r"|tbc|tbd|not (yet|done|treated|needed)|untreated)\b|^(no|for)\b"
)


def not_done(text: str) -> bool:
    """'Listed for CXL' and 'no surgery' restart no series."""
    return _NOT_DONE.search(" ".join(words(text))) is not None


def treatment_named(text: str) -> str | None:
    """None for words that name no treatment that we know. Of 'rings + CXL', the operation counts."""
    done = [part for part in re.split(r"[,;]", text) if not not_done(part)]
    if not done:
        return NO_SURGERY
    if operation := next((_OPERATIONS[word] for part in done for word in words(part) if word in _OPERATIONS), None):
        return operation
    return CXL if any(_CROSS_LINKING.search(compact(part)) for part in done) else None
