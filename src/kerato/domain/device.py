"""Tomographers. Any name is allowed; the known ones have one spelling."""

import unicodedata
from typing import NewType

from kerato.domain.errors import KeratoError

Device = NewType("Device", str)

PENTACAM = Device("pentacam")
SIRIUS = Device("sirius")
MS39 = Device("ms39")
ORBSCAN = Device("orbscan")
PHOENIX = Device("phoenix")  # CSO's software, where an export does not show which of its devices took the scan

_LABELS = {PENTACAM: "Pentacam", SIRIUS: "Sirius", MS39: "MS-39", ORBSCAN: "Orbscan", PHOENIX: "Sirius or MS-39"}
_MAKERS = ("oculus", "cso")
_SPELLINGS = {
    **{str(device): device for device in _LABELS},
    **dict.fromkeys(["pentacamhr", "pentacamaxl", "pentacamaxlwave"], PENTACAM),
    **dict.fromkeys(["orbscanii", "orbscaniiz", "orbscan3"], ORBSCAN),
    "siriusplus": SIRIUS,
}


def parse_device(text: str) -> Device:
    """'MS-39', 'CSO MS 39' and 'ms39' are one device; an unknown name is kept, in lower case."""
    name = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if not name:
        raise KeratoError("The device has no name. Give pentacam, sirius, ms39, orbscan or a name of your own.")
    compact = "".join(filter(str.isalnum, name))
    for maker in _MAKERS:
        compact = compact.removeprefix(maker)
    return _SPELLINGS.get(compact, Device(name))


def device_label(device: str) -> str:
    return _LABELS.get(Device(device), device)
