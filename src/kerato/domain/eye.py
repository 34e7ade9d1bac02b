"""Which eye, and whose sex, parsed once at the edge."""

from enum import StrEnum

from kerato.domain.errors import KeratoError


class Eye(StrEnum):
    OD = "OD"
    OS = "OS"

    @property
    def side(self) -> str:
        return "right" if self is Eye.OD else "left"

    @property
    def fellow(self) -> "Eye":
        return Eye.OS if self is Eye.OD else Eye.OD

    @property
    def temporal_sign(self) -> int:
        """The sign of x on the temporal side, with +x to the examiner's right."""
        return -1 if self is Eye.OD else 1


class Sex(StrEnum):
    FEMALE = "f"
    MALE = "m"


_EYES = {
    **dict.fromkeys(["od", "r", "re", "right"], Eye.OD),
    **dict.fromkeys(["os", "l", "le", "left"], Eye.OS),
}
_SEXES = {
    **dict.fromkeys(["f", "female"], Sex.FEMALE),
    **dict.fromkeys(["m", "male"], Sex.MALE),
}


def parse_eye(text: str) -> Eye:
    if (eye := _EYES.get(text.strip().casefold())) is None:
        raise KeratoError(f"'{text}' does not name one eye. Write OD or OS.")
    return eye


def parse_sex(text: str) -> Sex:
    if (sex := _SEXES.get(text.strip().casefold())) is None:
        raise KeratoError(f"'{text}' does not name a sex. Write m or f.")
    return sex
