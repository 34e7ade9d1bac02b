"""Which eye, and whose sex, parsed once at the edge."""

from enum import StrEnum

from kerato.domain.errors import KeratoError
from kerato.domain.words import compact, vocabulary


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


# English, Latin, German, Spanish, French, Italian, Portuguese, Dutch and Turkish.
_EYES = vocabulary(
    {
        Eye.OD: "od, r, re, rt, right, right eye, oculus dexter, dexter, ra, rechts, rechtes auge, derecho, derecha,"
        "ojo derecho, droit, droite, oeil droit, œil droit, destro, dx, occhio destro, direito, olho direito, sağ,"
        "dcha, dcho, rechter",
        Eye.OS: "os, l, le, lt, left, left eye, oculus sinister, sinister, la, links, linkes auge, oi, izquierdo,"
        "izquierda, ojo izquierdo, og, gauche, oeil gauche, œil gauche, sinistro, sx, occhio sinistro, oe, esquerdo,"
        "olho esquerdo, sol, izda, izdo, izq, linker",
    }
)
_SEXES = vocabulary(
    {
        Sex.FEMALE: "f, female, woman, girl, w, weiblich, frau, mujer, femenino, femme, féminin, femmina, femminile,"
        "donna, feminino, mulher, vrouw, kadın",
        Sex.MALE: "m, male, man, boy, männlich, maennlich, mann, hombre, varón, masculino, homme, masculin, maschio,"
        "maschile, uomo, homem, erkek",
    }
)


def eye_named(text: str) -> Eye | None:
    """One spelling, or two that agree, as in 'OD (right)'."""
    parts = [text] if compact(text) in _EYES else text.split("(")
    eyes = {_EYES.get(compact(part)) for part in parts}
    return None if len(eyes) > 1 or (eye := eyes.pop()) is None else Eye(eye)


def parse_eye(text: str) -> Eye:
    if (eye := eye_named(text)) is None:
        raise KeratoError(f"'{text}' does not name one eye. Write OD or OS.")
    return eye


def parse_sex(text: str) -> Sex:
    if (sex := _SEXES.get(compact(text))) is None:
        raise KeratoError(f"'{text}' does not name a sex. Write m or f.")
    return Sex(sex)
