"""Columns of words: ids, eyes, sex, yes or no, scan quality, surgery and diagnosis."""

import re
from collections.abc import Callable, Collection, Sequence

import pandas as pd

from kerato.domain.device import parse_device
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye, Sex, parse_eye, parse_sex
from kerato.domain.table import given_meaning
from kerato.domain.visit import CXL, NO_SURGERY, OTHER_SURGERY
from kerato.domain.words import compact, vocabulary, words
from kerato.readers.tables.cells import EMPTY_MARKS, MISSING_MARKS, Distinct, Doubt, Parsed
from kerato.readers.tables.treatments import LOOSE_HEADERS, treatment_named

OK, FLAGGED = "ok", "flagged"

_YES_NO = vocabulary(
    {
        "yes": "yes, y, true, t, 1, x, present, positive, ja, j, wahr, sí, sim, verdadero, oui, vrai, vero",
        "no": "no, n, false, f, 0, none, nil, never, absent, negative, nein, falsch, não, falso, non, faux, nee",
    }
)
_NONE_MEANS_NO = MISSING_MARKS - {"none", "nil"}
_GOOD_QUALITY = vocabulary(
    {
        OK: "ok, okay, good, very good, excellent, high, acceptable, accepted, pass, passed, valid,"
        "gut, bueno, buena, bon, buono"
    }
)
_LENSES = vocabulary(
    {"yes": "rgp, rigid, hard, soft, scl, scleral, hybrid, piggyback, rose k", "no": "glasses, spectacles, specs"}
)
# Shared by many patients, these would join their scans. Two letters may be initials.
_NO_ID = EMPTY_MARKS | {mark for mark in MISSING_MARKS if len(mark) != 2} | {'"', "''", "”", "〃", "ditto", "same"}
_DIAGNOSES = vocabulary(
    {
        "yes": "keratoconus, keratoconic, kc, kcn, kk, keratokonus, queratocono, kératocône, cheratocono, ceratocone",
        "no": "normal, healthy, control, none, gesund, sano, sain, no keratoconus, non keratoconus, no kc",
    }
)
_STAGE_WORDS = re.compile(
    r"early|mild|moderate|advanced|severe|progressive|stable|bilateral|clinical|manifest|stage|grade|i+|iv|[1-4]"
)
# Beside D for right: izquierdo, gauche, sinistro, esquerdo.
_LEFT_LETTERS = ("i", "g", "s", "e")
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_CODE = re.compile(r"[-+]?\d+([.,]\d+)?")


def parse_texts(cells: pd.Series, missing: frozenset[str] = EMPTY_MARKS) -> Parsed:
    distinct = Distinct(cells, missing)
    return Parsed(distinct.spread(distinct.texts, "str"))


def parse_ids(cells: pd.Series) -> Parsed:
    return parse_texts(cells, _NO_ID)


def changed_by_excel(ids: Collection[str]) -> list[str]:
    """1.23E+11 is all that is left of many long ids."""
    return list(filter(_ROUNDED_ID.fullmatch, ids)) if "+" in "".join(ids) else []


def parse_categories(cells: pd.Series) -> Parsed:
    """Spellings that differ only in letter case or spacing become the most common of them."""
    distinct = Distinct(cells, EMPTY_MARKS)
    keys = [" ".join(text.casefold().split()) for text in distinct.texts]
    usual = {key: text for _, text, key in sorted(zip(distinct.counts, distinct.texts, keys, strict=True))}
    return distinct.parse(usual.__getitem__, "str", keys)


def parse_devices(cells: pd.Series) -> Parsed:
    return Distinct(cells).parse(parse_device, "str")


def parse_eyes(cells: pd.Series, codes: Sequence[str] | None) -> Parsed:
    distinct = Distinct(cells)
    letters = {text.casefold() for text in distinct.texts}
    lefts = letters.intersection(_LEFT_LETTERS)
    if codes is None and "d" in letters and len(lefts) == 1:
        codes = ("D", lefts.pop().upper())
    remedy = "Give the eye codes (--eye-codes RIGHT,LEFT), the right first, such as D,I or 1,2."
    return _parse_pair(distinct, parse_eye, (Eye.OD, Eye.OS), codes, "this code could mean either eye", remedy)


def parse_sexes(cells: pd.Series, codes: Sequence[str] | None) -> Parsed:
    distinct = Distinct(cells, MISSING_MARKS | {"u", "other", "diverse", "x"})
    letters = {text.casefold() for text in distinct.texts}
    remedy = "Give the sex codes (--sex-codes MALE,FEMALE), the male first, such as 1,0 or H,M."
    if codes is None and letters == {"h", "f"}:
        codes = ("H", "F")
    if codes is None and "m" in letters and "f" not in letters and letters & {"h", "v"}:
        example = next(text for text in distinct.texts if text.casefold() == "m")
        raise Doubt("beside H or V, M could mean male or mujer", remedy, example)
    return _parse_pair(distinct, parse_sex, (Sex.MALE, Sex.FEMALE), codes, "this code could mean either sex", remedy)


def _parse_pair(
    distinct: Distinct,
    parser: Callable[[str], str],
    pair: tuple[str, str],
    codes: Sequence[str] | None,
    doubt: str,
    remedy: str,
) -> Parsed:
    coded = {str(code).strip(): meaning for code, meaning in zip(codes or (), pair, strict=False)}
    by_code = {_code(code): meaning for code, meaning in coded.items()}

    def meaning(text: str) -> str:
        try:
            return str(by_code.get(_code(text)) or parser(text))
        except KeratoError:
            if _is_code(text):
                raise KeratoError(f"{doubt}. {remedy}") from None
            raise

    parsed = distinct.parse(meaning, "str")
    if not parsed.values.count() and any(map(_is_code, distinct.texts)):
        raise Doubt(doubt, remedy, next(filter(_is_code, distinct.texts)))
    if any(_code(text) in by_code for text in distinct.texts):
        parsed.remarks.append(", ".join(f"{code} is {meaning}" for code, meaning in coded.items()))
    return parsed


def _code(text: str) -> str:
    return re.sub(r"[.,]0+$", "", text.casefold())


def _is_code(text: str) -> bool:
    return len(text) == 1 or bool(_CODE.fullmatch(text))


def parse_yes_no(cells: pd.Series, name: str) -> Parsed:
    def answer(text: str) -> bool:
        if _CODE.fullmatch(text):
            number = float(text.replace(",", "."))
            if number in (0, 1) or (name == "flagged" and number > 0):  # devices number their faults
                return number != 0
        elif word := _YES_NO.get(compact(text)):
            return word == "yes"
        elif name.endswith("keratoconus") and (diagnosed := names_keratoconus(text)) is not None:
            return diagnosed
        elif name == "cxl" and (treatment := treatment_named(text)) in (CXL, NO_SURGERY):
            return treatment == CXL
        elif name == "recent_lens_wear" and (word := _LENSES.get(compact(text))):
            return word == "yes"
        raise KeratoError("this is neither yes nor no")

    distinct = Distinct(cells, _NONE_MEANS_NO)
    if {"1", "2"} <= set(distinct.texts) and "0" not in distinct.texts and name != "flagged":
        raise Doubt("of the codes 1 and 2, either could mean yes", "Write yes and no, or 1 and 0.", "2")
    return distinct.parse(answer, "boolean")


def parse_quality(cells: pd.Series, header: str) -> Parsed:
    """Devices word and translate their faults freely, so whatever does not say that a scan is good flags it."""
    distinct = Distinct(cells)
    if number := next(filter(_CODE.fullmatch, distinct.texts), None):
        remedy = f"If 0 is a good scan, {given_meaning('flagged', header)}. Else write ok or poor, or leave it out."
        raise Doubt("a number does not say whether the scan is good", remedy, number)
    parsed = distinct.parse(
        lambda text: OK if compact(text) in _GOOD_QUALITY or _YES_NO.get(compact(text)) == "yes" else FLAGGED, "str"
    )
    if flags := [text for text in distinct.texts if compact(text) not in (*_GOOD_QUALITY, FLAGGED)]:
        parsed.remarks.append(f"all but OK, good and yes is flagged; found {', '.join(flags[:4])}")
    return parsed


def parse_surgery(cells: pd.Series, header: str) -> Parsed:
    unknown = NO_SURGERY if compact(header) in LOOSE_HEADERS else OTHER_SURGERY

    def kind(text: str) -> str:
        return NO_SURGERY if _YES_NO.get(compact(_code(text))) == "no" else treatment_named(text) or unknown

    return Distinct(cells, _NONE_MEANS_NO).parse(kind, "str")


def names_keratoconus(diagnosis: str) -> bool | None:
    """None for a diagnosis that is neither, such as 'suspect' or 'subclinical keratoconus'."""
    word = _DIAGNOSES.get("".join(word for word in words(diagnosis) if not _STAGE_WORDS.fullmatch(word)))
    return None if word is None else word == "yes"
