"""Which column holds what, from the headers and the user's overrides."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from kerato.domain.catalogue import FIELDS, MEASURES
from kerato.domain.catalogue.headers import ACUITIES, Match, recognise, stated_unit
from kerato.domain.catalogue.sides import BOTH, paired, split_side
from kerato.domain.errors import KeratoError, Note
from kerato.domain.eye import Eye
from kerato.domain.table import given_meaning
from kerato.domain.visit import NO_SURGERY
from kerato.domain.words import compact
from kerato.readers.tables.dates import looks_like_date
from kerato.readers.tables.grid import Grid
from kerato.readers.tables.treatments import LOOSE_HEADERS, treatment_named

OTHER, IGNORE = "other", "ignore"
# Words too common to mean this in any other table.
_PENTACAM_ONLY = {"error": "flagged", "status": "quality"}
_PENTACAM_HEADERS = {"exameye", "examdate", "examtime", "dobirth"}
_ZONED = ("q_front_8mm", "q_back_8mm")


class Rank(IntEnum):
    """Of several columns that claim one name, those of the best rank hold it."""

    OPTION = 0
    MAPPING_FILE = 1
    OUR_NAME = 2
    SYNONYM = 3
    BARE = 4  # "Patient" beside "MRN" is a name, and "Date" beside "Exam date" is some other day
    WEAK = 5


Targets = Mapping[int, tuple[str, Rank]]  # what the user says that a column holds, by position


@dataclass(frozen=True)
class Claim:
    position: int
    header: str
    name: str
    known: bool = False
    unit: str = ""
    rank: Rank = Rank.WEAK
    remark: str = ""


@dataclass(frozen=True)
class Layout:
    claims: Mapping[str, Claim]  # by name, in the table's order
    rivals: Mapping[str, Sequence[Claim]]  # further columns with an equal claim, which must agree with the first
    notes: tuple[Note, ...]
    ignored: Sequence[int]

    def mapping(self, grid: Grid) -> dict[str, str]:
        """Overrides that give this layout again. Rivals are left out, so that they must still agree."""
        targets = dict.fromkeys(self.ignored, IGNORE)
        for claim in self.claims.values():
            if claim.name in self.rivals or not (claim.known or claim.rank <= Rank.MAPPING_FILE):
                continue
            own_name = claim.name in (claim.header, _numbered(claim.header, claim.position))
            targets[claim.position] = _target(claim) if claim.known else OTHER if own_name else claim.name
        saved: dict[str, str] = {}
        for position, target in sorted(targets.items()):
            header = grid.headers[position]
            if own := grid.by_eye.get(position):
                sides = (BOTH, BOTH) if own[0] == own[1] else Eye
                saved |= {theirs: f"{target} {side}" for theirs, side in zip(own, sides, strict=True) if theirs}
            elif not (grid.by_eye and target == "eye"):
                saved[header if header and grid.headers.count(header) == 1 else _numbered(header, position)] = target
        return saved


def _target(claim: Claim) -> str:
    if claim.name in ACUITIES:  # a scale that was not stated stays open
        return f"{claim.name.removesuffix('_decimal')}_{claim.unit}".removesuffix("_")
    return f"{claim.name} ({claim.unit})" if claim.unit and claim.unit != MEASURES[claim.name].unit else claim.name


def is_pentacam_summary(headers: Sequence[str]) -> bool:
    return set(map(compact, headers)) >= _PENTACAM_HEADERS


def targets_of(headers: Sequence[str], given: Mapping[str, str], saved: Mapping[str, str]) -> Targets:
    targets = {
        position: (ours, rank)
        for overrides, rank in ((saved, Rank.MAPPING_FILE), (given, Rank.OPTION))
        for theirs, ours in overrides.items()
        for position in positions_of(headers, theirs)
    }
    for position, (ours, _) in targets.items():
        _keep_simulated_mark(headers[position], ours)
    return targets


def lay_out(grid: Grid, targets: Targets) -> Layout:
    pentacam = is_pentacam_summary(grid.headers)
    ignored = [position for position, (ours, _) in targets.items() if ours.casefold() == IGNORE]
    wishes = []
    for position, header in enumerate(grid.headers):
        if position in targets:
            if position not in ignored:
                wishes.append(_overridden(position, header, *targets[position]))
        elif header or grid.first_cells(position):
            wishes.append(_recognised(grid, position, pentacam))

    groups: dict[str, list[Claim]] = {}
    for wish in sorted(wishes, key=lambda wish: wish.rank):
        groups.setdefault(wish.name, []).append(wish)
    claims: dict[str, Claim] = {}
    rivals: dict[str, list[Claim]] = {}
    for wish in wishes:
        holder = groups[wish.name][0]
        if wish is holder:
            claims[wish.name] = wish
            continue
        if wish.rank == holder.rank:
            rivals.setdefault(wish.name, []).append(wish)
        taken = wish.header in groups or wish.header in claims or wish.header in MEASURES or wish.header in FIELDS
        name = _numbered(wish.header, wish.position) if taken else wish.header
        claims[name] = Claim(wish.position, wish.header, name, remark=f"{wish.name} is read from '{holder.header}'")
    return Layout(claims, rivals, _steep_k_warning(grid.headers, claims), ignored)


def positions_of(headers: Sequence[str], theirs: str) -> list[int]:
    """The columns that an override names: by header, as 'Kmax #7' where two share one, or as 'Kmax' for each eye's."""
    numbered = (_numbered(header, position) for position, header in enumerate(headers))
    for spellings, wanted in ((headers, theirs), (numbered, theirs), (map(compact, headers), compact(theirs))):
        if wanted and (found := [position for position, text in enumerate(spellings) if text == wanted]):
            return found
    sides = {position: sided for position, header in enumerate(headers) if (sided := split_side(header))}
    twins = paired(sides)
    named = {position for position, sided in sides.items() if twins and compact(sided.stem) == compact(theirs)}
    return sorted(named | {twins[position] for position in named if position in twins})


def _numbered(header: str, position: int) -> str:
    return f"{header or 'column'} #{position + 1}"


def _keep_simulated_mark(header: str, target: str) -> None:
    def mark(text: str) -> str | None:
        """The eye that it marks, or "" for both."""
        sided = split_side(text)
        match = recognise(sided.stem if sided else text)
        return (sided.side if sided else "") if match and match.name == "simulated" else None

    if mark(header) != mark(target):
        raise KeratoError(f"Column '{header}' cannot be mapped to '{target}': the `simulated` mark is never moved.")


def _overridden(position: int, header: str, target: str, rank: Rank) -> Claim:
    if target.casefold() == OTHER:
        ours = header in MEASURES or header in FIELDS
        return Claim(position, header, _numbered(header, position) if ours or not header else header, rank=rank)
    match = recognise(target)
    if match is None:
        if close := difflib.get_close_matches(target.casefold(), [*MEASURES, *FIELDS], n=1, cutoff=0.85):
            raise KeratoError(
                f"Column '{header}' is mapped to '{target}', which is not known. Did you mean {close[0]}?"
            )
        return Claim(position, header, target, rank=rank)
    # Our plain name says what the column is; the header may still say which unit it is in.
    stated = stated_unit(header, match.name)
    unit = (stated or match.unit) if target.casefold() == match.name else (match.unit or stated)
    return Claim(position, header, match.name, True, unit, rank)


def _recognised(grid: Grid, position: int, pentacam: bool) -> Claim:
    header = grid.headers[position]
    unknown = Claim(position, header, header or _numbered(header, position))
    if pentacam and compact(header) in _PENTACAM_ONLY:
        return replace(unknown, name=_PENTACAM_ONLY[compact(header)], known=True)
    if compact(header) in LOOSE_HEADERS and _records_operations(grid, position):
        return replace(unknown, name="surgery", known=True, remark="only operations and cross-linking count")
    if (match := recognise(header)) is None:
        return unknown
    claim = Claim(position, header, match.name, True, match.unit, _rank(header, match))
    if match.name in ("cxl", "surgery") and any(map(looks_like_date, grid.first_cells(position))):
        return replace(claim, name=f"{match.name}_date", rank=Rank.WEAK)
    if match.name in _ZONED and match.weak:
        zones = [cell for at in positions_of(grid.headers, "Ecc. Zone") for cell in grid.first_cells(at)]
        if not all("8mm" in compact(zone) for zone in zones):
            return replace(unknown, remark="its zone is not 8 mm")
        return claim if zones else replace(claim, remark="the header does not state the zone")
    if match.name in ACUITIES and match.weak and "baseline" not in compact(header):
        return replace(claim, remark="taken as acuity with spectacles")
    return claim


def _records_operations(grid: Grid, position: int) -> bool:
    """Otherwise "Treatment" may be a trial's arm, and stays a column of the user's own."""
    dated = any(match and match.name == "surgery_date" for match in map(recognise, grid.headers))
    return dated or bool(set(map(treatment_named, grid.first_cells(position))) - {None, NO_SURGERY})


def _rank(header: str, match: Match) -> Rank:
    if match.weak:
        return Rank.WEAK
    if header != match.name and compact(header) in ("patient", "date"):
        return Rank.BARE
    return Rank.OUR_NAME if header.casefold() == match.name else Rank.SYNONYM


def _steep_k_warning(headers: Sequence[str], claims: Mapping[str, Claim]) -> tuple[Note, ...]:
    kmax = claims.get("kmax_d")
    if kmax is None or kmax.rank <= Rank.MAPPING_FILE or "k2_d" in claims:
        return ()
    if not any(compact(header).startswith("kmaxaxis") for header in headers):
        return ()
    text = f"'{kmax.header}' has an axis, as steep K has and Kmax has not. If it is steep K,"
    return (Note("kmax_may_be_k2", f"{text} {given_meaning('k2_d', kmax.header)}."),)
