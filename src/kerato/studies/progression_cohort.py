"""From visits to one baseline row an eye, with the progression paper's label and inclusion criteria."""

import datetime
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from kerato.assessment.follow_up import history
from kerato.clinical.intervals import add_months, years_between
from kerato.clinical.limits import KMAX, Basis, ClinicLimits, limits_for
from kerato.clinical.progression import (
    REFERENCE_MONTHS,
    SHORTEST_MONTHS,
    comparable,
    far_enough,
    is_progressive,
    nearest,
    pair_limit,
)
from kerato.domain.bulk import in_bulk
from kerato.domain.catalogue import MEASURES, TRUTH_PREFIX
from kerato.domain.device import Device, device_label
from kerato.domain.errors import KeratoError, Note
from kerato.domain.table import Column, Table
from kerato.domain.visit import Visit
from kerato.readers.tables.visits import table_visits

OUTCOME, PROGRESSIVE, STABLE = "progression", "progressive", "stable"

# In the order in which they are tried: an eye counts under the first that fits.
_NO_ID = Note("no_patient_id", "no patient id")
_TWO_PEOPLE = Note("birth_dates_differ", "more than one birth date under one id")
_OTHER_DEVICE = Note("other_device", "no scan on this device")
_NO_SCAN = Note("no_usable_scan", "no usable Kmax")
_NOT_KERATOCONUS = Note("not_keratoconus", "no keratoconus, by diagnosis or pattern")
_ONE_VISIT = Note("one_visit", "one usable visit")
_TOO_SHORT = Note("short_follow_up", f"less than {SHORTEST_MONTHS} months of follow-up")
_TREATED = Note("treated", "cross-linking or surgery before the follow-up")
_SCAR = Note("scar", "corneal scar")
_DYSTROPHY = Note("dystrophy", "corneal dystrophy")

_LONG_MONTHS = 24


@dataclass(frozen=True)
class Exclusion:
    reason: Note
    eyes: int


@dataclass(frozen=True)
class ProgressionCohort:
    table: Table  # what was known at the baseline, and OUTCOME
    follow_up: pd.DataFrame  # what came after, kept apart so that it cannot become a predictor
    eyes_given: int
    left_out: tuple[Exclusion, ...]
    duplicates: Mapping[str, str]  # each column that was removed, and the one that it repeats
    definition: str
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class _Pair:
    baseline: Visit
    later: Visit
    visits: Sequence[Visit]


@in_bulk()
def label_eyes(
    source: Table | Sequence[Visit], *, device: Device, paper: bool = False, limits: Sequence[ClinicLimits] = ()
) -> ProgressionCohort:
    given: Table | None = None
    visits = source if not isinstance(source, Table) else []
    if isinstance(source, Table):
        read = table_visits(source, device, strict=False)
        # A row that could not be read may still be the only one to record a treatment.
        given, visits = read.table, [*read.visits, *(row.visit for row in read.left_out if row.visit)]
    today = datetime.date.today()
    eyes = history.by_eye(visit for visit in visits if visit.patient)
    diagnosed = any(visit.clinical.keratoconus is not None for visit in visits)
    found = [_pair(eyes[key], device, today, paper=paper, diagnosed=diagnosed) for key in sorted(eyes)]
    found += [_NO_ID for visit in visits if not visit.patient]
    pairs = [pair for pair in found if isinstance(pair, _Pair)]
    counts = Counter(reason for reason in found if isinstance(reason, Note))
    left_out = tuple(Exclusion(reason, count) for reason, count in counts.most_common())
    if not pairs:
        why = "; ".join(f"{out.eyes} with {out.reason.text}" for out in left_out) or "there are no visits"
        raise KeratoError(
            f"No eye meets the study's criteria: {why}. It needs untreated eyes with two scans on the "
            f"{device_label(device)}, {SHORTEST_MONTHS} months or more apart, or an outcome column (--outcome)."
        )

    kmax = limits_for(device, limits, simulated=all(pair.baseline.simulated for pair in pairs))[KMAX]
    measured = [
        (pair.baseline.measures[KMAX], pair.later.measures[KMAX], years_between(pair.baseline.date, pair.later.date))
        for pair in pairs
    ]
    bounds = [pair_limit(kmax, before, after, paper=paper) for before, after, _ in measured]
    labels = [PROGRESSIVE if is_progressive(*change, kmax, paper=paper) else STABLE for change in measured]
    table, duplicates = _baseline_table(pairs, labels, given)
    follow_up = pd.DataFrame(
        [
            (12 * years, after - before, (after - before) / years, bound.value)
            for (before, after, years), bound in zip(measured, bounds, strict=True)
        ],
        columns=["follow_up_months", "kmax_change_d", "kmax_rate_d_per_year", "limit_d"],
        index=table.frame.index,
    )
    definition = _definition(" or ".join(sorted({bound.name for bound in bounds})), paper)
    trial = any(bound.basis is Basis.TRIAL for bound in bounds)
    notes = _notes(pairs, duplicates, diagnosed=diagnosed, trial=trial)
    return ProgressionCohort(table, follow_up, len(found), left_out, duplicates, definition, notes)


def _pair(visits: list[Visit], device: Device, today: datetime.date, *, paper: bool, diagnosed: bool) -> _Pair | Note:
    if len(history.birth_dates(visits)) > 1:
        return _TWO_PEOPLE
    if not (own := [visit for visit in visits if visit.device == device]):
        return _OTHER_DEVICE
    if not (usable := [visit for visit in own if visit.date <= today and not history.unusable(visit)]):
        return _NO_SCAN
    first = min(usable, key=lambda visit: (visit.date, KMAX in visit.computed))
    scans, _ = history.best_of_each_day([visit for visit in usable if comparable(KMAX, first, visit)])
    if not _had_keratoconus(visits, first.date, diagnosed):
        return _NOT_KERATOCONUS
    if len(scans) == 1:
        return _ONE_VISIT
    if not far_enough(scans[0], scans[-1]):
        return _TOO_SHORT

    treatments = history.treatments_of(visits)
    untreated = [scan for scan in scans if not any(each.precedes(scan.date) for each in treatments)]
    # By default an eye that was cross-linked later keeps its earlier follow-up. It was probably treated because it
    # progressed, so leaving it out would lose the very eyes that the study is about.
    choices = [scans] if paper else [[scan for scan in untreated if not history.is_flagged(scan)], untreated]
    choice = next((each for each in choices if each and far_enough(each[0], each[-1])), None)
    if choice is None:
        return _TREATED
    baseline = choice[0]
    candidates = [scan for scan in choice if far_enough(baseline, scan)]
    later = nearest(candidates, add_months(baseline.date, REFERENCE_MONTHS))
    if any(each.precedes(later.date) for each in treatments):
        return _TREATED
    until_then = [visit.clinical for visit in visits if visit.date <= later.date]
    if any(clinical.scar for clinical in until_then):
        return _SCAR
    if any(clinical.dystrophy for clinical in until_then):
        return _DYSTROPHY
    return _Pair(baseline, later, visits)


def _had_keratoconus(visits: list[Visit], baseline: datetime.date, diagnosed: bool) -> bool:
    """Where no eye has a diagnosis, the visits are taken to be a keratoconus clinic's."""
    if not diagnosed:
        return True
    known = history.keratoconus_on_record([visit for visit in visits if visit.date <= baseline])
    later = (visit.clinical.keratoconus for visit in visits if visit.clinical.keratoconus is not None)
    return next(later, False) if known is None else known


def _baseline_table(pairs: list[_Pair], labels: list[str], given: Table | None) -> tuple[Table, dict[str, str]]:
    facts = pd.DataFrame(
        {
            "patient": [pair.baseline.patient for pair in pairs],
            "eye": [pair.baseline.eye.value for pair in pairs],
            "date": pd.array([pair.baseline.date for pair in pairs], dtype="datetime64[s]"),
            "device": [pair.baseline.device for pair in pairs],
            "simulated": pd.array([pair.baseline.simulated for pair in pairs], dtype="boolean"),
            "keratoconus": pd.array([True] * len(pairs), dtype="boolean"),
            "sex": [sex.value if (sex := history.sex_of(pair.visits)) else None for pair in pairs],
        }
    ).dropna(axis="columns", how="all")
    indices = pd.DataFrame([pair.baseline.measures for pair in pairs], dtype=float)
    indices["age_years"] = pd.Series(
        [history.age_years(pair.visits, pair.baseline.date) for pair in pairs], dtype=float
    )
    # Of two equal columns the first stays, so Kmax leads.
    indices = indices[[KMAX, *(name for name in MEASURES if name in indices and name != KMAX)]]
    rows = list(range(1, len(pairs) + 1))
    if given is not None:
        row_at = {given.place(row): row for row in given.frame.index}
        rows = [row_at[pair.baseline.source] for pair in pairs]
        unknown = [column.name for column in given.columns if not column.known and column.name != OUTCOME]
        unknown = [name for name in unknown if not name.startswith(TRUTH_PREFIX)]
        indices = indices.join(given.frame.loc[rows, unknown].reset_index(drop=True))
    indices = indices.dropna(axis="columns", how="all")
    duplicates = _duplicates(indices)
    frame = facts.join(indices.drop(columns=list(duplicates))).assign(**{OUTCOME: labels}).set_axis(rows)

    read = {column.name: column for column in given.columns if column.name != OUTCOME} if given else {}
    columns = tuple(read.get(name) or Column(name, name, known=name != OUTCOME) for name in frame)
    source, parts = (given.source, given.parts) if given else ("the clinic's visits", ())
    two_eyes = given is not None and given.two_eyes_a_row
    return Table(source, frame, columns, tuple(rows), parts=parts, two_eyes_a_row=two_eyes), duplicates


def _duplicates(indices: pd.DataFrame) -> dict[str, str]:
    first_with: dict[bytes, str] = {}
    duplicates = {}
    for name, values in indices.items():
        if values.nunique() > 1:
            kept = first_with.setdefault(pd.util.hash_pandas_object(values, index=False).to_numpy().tobytes(), name)
            if kept != name:
                duplicates[name] = kept
    return duplicates


def _definition(limit_name: str, paper: bool) -> str:
    span = f"from its first scan to the visit nearest {REFERENCE_MONTHS} months on (at least {SHORTEST_MONTHS})"
    if paper:
        return f"An eye is progressive when Kmax, {span}, rose by more a year than the {limit_name} for its first Kmax."
    return (
        f"An eye is progressive when Kmax, {span}, rose by more than the {limit_name} for the mean of the two scans, "
        "both as measured and scaled to a year."
    )


def _notes(pairs: list[_Pair], duplicates: dict[str, str], *, diagnosed: bool, trial: bool) -> tuple[Note, ...]:
    flagged = sum(history.is_flagged(pair.baseline) or history.is_flagged(pair.later) for pair in pairs)
    long = sum(pair.later.date > add_months(pair.baseline.date, _LONG_MONTHS) for pair in pairs)
    repeated = "; ".join(f"{dropped} repeats {kept}" for dropped, kept in duplicates.items())
    notes = [
        (not diagnosed, "no_diagnosis", "No visit has a diagnosis, so every eye is taken to have keratoconus."),
        (trial, "trial_criterion", "This device has no noise limit, so the label uses the trial criterion of 1.0 D."),
        (flagged, "flagged_scans", f"Labels that rest on a scan that the device flagged: {flagged}."),
        (long, "long_follow_up", f"Labels from a follow-up more than {_LONG_MONTHS} months on: {long}."),
        (repeated, "duplicate_indices", f"Duplicate indices were removed: {repeated}."),
    ]
    return tuple(Note(code, text) for applies, code, text in notes if applies)
