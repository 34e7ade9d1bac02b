"""A verdict's reasons in a clinician's words. The first is the one that decided."""

import datetime
from collections.abc import Iterator, Sequence
from functools import lru_cache

from kerato.assessment.follow_up import history
from kerato.assessment.follow_up.result import Treatment
from kerato.assessment.follow_up.series import Selection, Series
from kerato.clinical.limits import KMAX, Basis, ClinicLimits, exceeds
from kerato.clinical.progression import (
    BACK,
    SETTLING_MONTHS,
    SHORTEST_MONTHS,
    THICKNESS,
    Change,
    Ground,
    Judgement,
    Rise,
    Verdict,
    far_enough,
    pair_limit,
)
from kerato.domain.catalogue import MEASURES
from kerato.domain.dates import YEAR_DAYS, show_date
from kerato.domain.device import device_label
from kerato.domain.errors import Note
from kerato.domain.phrases import counted
from kerato.domain.visit import Visit

TWO_BIRTH_DATES = Note(
    "birth_dates_differ", "This id has more than one birth date, so the scans may be of two people. Correct the record."
)
NO_ID = Note("no_patient_id", "The scan has no patient id, so it is compared with no other. Give it one.")

CHILD_UNDIAGNOSED = Note(
    "child_undiagnosed",
    "Under 18, with a steep or thin cornea, and too few measures to show the keratoconus pattern. "
    "If this is new keratoconus, record the diagnosis: it calls for a specialist review.",
)

# A worklist shows the headline alone.
_IN_HEADLINE = {
    "lens_wear": "recent contact lens wear",
    "doubtful_scan": "doubtful scan",
    "eyes_swapped": "eyes swapped?",
    "unsure_kmax": "Kmax in doubt",
}
_DAYS_A_MONTH = YEAR_DAYS / 12
_SWAP_LIMITS = 2  # nearer eyes match each other by chance
_CODES = {
    Ground.RISE: "kmax_rise",
    Ground.CREEP: "slow_creep",
    Ground.RECENT_RISE: "recent_rise",
    Ground.YEARLY_RATE: "yearly_rate",
}


def headline(verdict: Verdict, changes: Sequence[Change], doubts: Sequence[Note] = ()) -> str:
    if verdict is Verdict.STABLE:
        judged = {change.measure for change in changes if change.limit is not None}
        words = "Stable" if judged & BACK.keys() and judged & THICKNESS.keys() else "Kmax stable"
    else:
        words = "Possible progression" if verdict is Verdict.POSSIBLE else verdict.capitalize()
    named = [_IN_HEADLINE[note.code] for note in doubts if note.code in _IN_HEADLINE]
    return f"{words} ({', '.join(named)})" if named else words


@lru_cache(maxsize=1 << 14)  # devices round, so the same few changes recur
def amount(value: float, unit: str, *, signed: bool = False, beside: float | None = None) -> str:
    """In few digits, but enough to tell it from the limit that it stands `beside`."""
    fewest = 0 if unit == "µm" else 1
    decimals = 0 if unit == "µm" else 2
    if beside is not None and (exceeds(abs(value), beside) or exceeds(beside, abs(value))):
        while decimals < 5 and round(abs(value), decimals) == round(beside, decimals):
            decimals += 1
    text = f"{value:{'+' if signed and round(value, decimals) else ''}z.{decimals}f}"
    if decimals == fewest + 1 and text.endswith("0"):
        text = text[:-1].removesuffix(".")
    return f"{text.replace('-', '−')} {unit}".rstrip()


def against(change: float, limit: float, unit: str) -> tuple[str, str]:
    return amount(change, unit, signed=True, beside=limit), amount(limit, unit, beside=abs(change))


def explain(selection: Selection, treatments: Sequence[Treatment], clinic: Sequence[ClinicLimits]) -> Iterator[Note]:
    series = selection.series
    if series is None:
        yield _nothing_to_judge(selection)
    elif series.judgement is None:
        yield _one_visit(selection, series)
    else:
        yield from _findings(series.judgement)
        yield from _doubts(series, series.judgement, treated=selection.treatment is not None)
        yield from _caveats(series.judgement)
    if series is not None:
        yield from _same_day_spread(series)
        yield from _devices(selection, series, clinic)
    yield from _restart(selection, treatments)


def lens_wear(series: Series | None) -> Note | None:
    if series is None:
        return None
    scans = series.judgement.scans if series.judgement else series.scans
    if not (dates := sorted({scan.date for scan in scans if scan.clinical.recent_lens_wear})):
        return None
    when = " and ".join(map(show_date, dates))
    return Note("lens_wear", f"Recent contact lens wear on {when}, which can mimic or hide a change.")


def swapped_eyes(series: Series | None, both_eyes: Sequence[Visit]) -> Note | None:
    """Each eye is far from its own earlier Kmax, and within noise of the other's."""
    if series is None or series.judgement is None:
        return None
    rise = series.judgement.rise
    if not exceeds(abs(rise.change_d), _SWAP_LIMITS * rise.limit.value):
        return None

    def fellow_matches(on: Visit, scan: Visit) -> bool:
        own_d = scan.measures[KMAX]
        return any(
            not exceeds(abs(fellow_d - own_d), pair_limit(series.limits[KMAX], own_d, fellow_d).value)
            for visit in both_eyes
            if (visit.eye, visit.date, visit.device) == (scan.eye.fellow, on.date, scan.device)
            and (fellow_d := visit.measures.get(KMAX))
        )

    if not (fellow_matches(rise.earlier, rise.later) and fellow_matches(rise.later, rise.earlier)):
        return None
    dates = f"{show_date(rise.earlier.date)} or {show_date(rise.later.date)}"
    return Note("eyes_swapped", f"Right and left may be swapped on {dates}: each eye matches the other's Kmax.")


def misdated(visits: Sequence[Visit], today: datetime.date) -> Note | None:
    """Judging as of an earlier day leaves later scans out on purpose, but none can be from a day still to come."""
    last = visits[-1]
    if last.date <= today or last.date <= datetime.date.today() or KMAX not in last.measures:
        return None
    return Note("future_date", f"A scan is dated {show_date(last.date)}. Correct the date: it may change the verdict.")


def _span(rise: Rise) -> str:
    days = (rise.later.date - rise.earlier.date).days
    months = round(days / _DAYS_A_MONTH)
    if days < 60:
        return counted(days, "day")
    if months == SHORTEST_MONTHS and not far_enough(rise.earlier, rise.later):
        return f"just under {months} months"
    return f"{months} months" if months < 36 else f"{months / 12:.1f} years"


def _kmax(rise: Rise) -> str:
    change, limit = against(rise.change_d, rise.limit.value, "D")
    return f"Kmax {change} in {_span(rise)}; {rise.limit.name} {limit}"


def _findings(judgement: Judgement) -> Iterator[Note]:
    rise, ground = judgement.rise, judgement.ground
    passed = [_other_measure(change, rise) for change in judgement.changes if change.passed]
    plain = Note("kmax_change", f"{_kmax(rise)}.")
    if ground is Ground.RISE:
        yield Note(_CODES[ground], plain.text)
    elif judgement.evidence:
        since = show_date(judgement.evidence[0].earlier.date)
        if ground is Ground.CREEP:
            detail = f"Slow creep: the last two visits both pass the limit above {since}"
        else:
            detail = f"The rise is from {since}, and is not confirmed"
        yield Note(_CODES[ground], f"{_kmax(judgement.evidence[0])}. {detail}.")
        yield plain
    elif ground is Ground.YEARLY_RATE:
        rate, _ = against(rise.change_d / rise.years, rise.limit.value, "D")
        yield Note(_CODES[ground], f"{_kmax(rise)}. At {rate} a year it would pass the limit.")
    elif ground is Ground.OTHER_MEASURE:
        yield passed.pop(0)
        yield plain
    elif ground is Ground.SHORT_SPAN:
        yield Note("short_span", f"{_kmax(rise)}. It takes {SHORTEST_MONTHS} months to call an eye stable.")
    else:
        yield plain
    yield from passed


def _caveats(judgement: Judgement) -> Iterator[Note]:
    rise = judgement.rise
    if unjudged := [change for change in judgement.changes if change.limit is None]:
        listed = "; ".join(
            f"{MEASURES[each.measure].label} {amount(each.change, MEASURES[each.measure].unit, signed=True)}"
            for each in unjudged
        )
        yield Note("not_judged", f"Changes not judged, for want of a noise limit: {listed}.")
    if rise.limit.basis is Basis.TRIAL:
        text = f"No noise limit is known for the {device_label(rise.later.device)}, so the usual trial criterion"
        yield Note("trial_criterion", f"{text} stands in. It is not a measure of noise.")
    elif rise.limit.basis is Basis.PUBLISHED and KMAX in rise.later.computed:
        yield Note("computed_kmax", "Kerato computed Kmax from the maps. The limit was published for the device's own.")


def _other_measure(change: Change, rise: Rise) -> Note:
    measure = MEASURES[change.measure]
    moved, limit = against(change.change, change.limit or 0, measure.unit)
    return Note("other_measure", f"{measure.label} {moved} in {_span(rise)}; noise limit {limit}.")


def _doubts(series: Series, judgement: Judgement, *, treated: bool) -> Iterator[Note]:
    if series.flagged:
        yield Note(
            "flagged_scan",
            f"The comparison rests on a scan that the device flagged ({show_date(series.flagged.date)}). "
            "Repeat the scan, or accept it.",
        )
    if unsure := sorted({scan.date for scan in judgement.scans if scan.unsure_fit and KMAX in scan.computed}):
        text = f"The maps of {' and '.join(map(show_date, unsure))} hold detail too fine for Kerato's own Kmax"
        yield Note("unsure_kmax", f"{text}, which may be off by more than the limit. Check it on the device.")
    # A treated cornea goes on flattening for years.
    if (fall := judgement.fall) and not treated:
        dates = f"{show_date(fall.earlier.date)} or {show_date(fall.later.date)}"
        yield Note("doubtful_scan", f"Doubtful scan on {dates}: a fall without treatment ({_kmax(fall)}).")


def _same_day_spread(series: Series) -> Iterator[Note]:
    if not series.left_out:
        return
    compared = series.judgement.scans if series.judgement else series.scans
    for date, kept_d in sorted({scan.date: scan.measures[KMAX] for scan in compared}.items()):
        repeats = [out.visit for out in series.left_out if out.visit.date == date and out.reason is history.SAME_DAY]
        values = [kept_d, *(repeat.measures[KMAX] for repeat in repeats)]
        low_d, high_d = min(values), max(values)
        if exceeds(high_d - low_d, pair_limit(series.limits[KMAX], low_d, high_d).value):
            spread = amount(high_d - low_d, "D")
            yield Note("repeats_disagree", f"The scans of {show_date(date)} differ by {spread}, more than the limit.")


def _nothing_to_judge(selection: Selection) -> Note:
    if (treatment := selection.treatment) and treatment.dated and not selection.reset:
        return Note("awaiting_baseline", f"No usable scan yet from {SETTLING_MONTHS} months after {treatment.label}.")
    return Note("no_usable_scan", "No usable scan.")


def _one_visit(selection: Selection, series: Series) -> Note:
    scan = series.scans[0]
    where = f" on the {device_label(scan.device)}" if selection.others else ""
    since = " since treatment" if selection.treatment and selection.treatment.dated and not selection.reset else ""
    flag = " The device flagged this scan." if history.is_flagged(scan) else ""
    kmax = amount(scan.measures[KMAX], "D")
    return Note("one_visit", f"One usable visit{where}{since} (Kmax {kmax}): nothing to compare yet.{flag}")


def _devices(selection: Selection, series: Series, clinic: Sequence[ClinicLimits]) -> Iterator[Note]:
    latest = series.scans[-1]
    devices = sorted({other.scans[0].device for other in selection.others})
    if elsewhere := [device_label(device) for device in devices if device != latest.device]:
        text = f"Judged on the {device_label(latest.device)} alone: its Kmax is not comparable with"
        yield Note("device_change", f"{text} that of the {' or '.join(elsewhere)}.")
    if latest.device in devices:
        yield Note("origin_change", "Some scans have the device's Kmax and some have Kerato's. They are not compared.")
    if (alarm := selection.unresolved) and alarm.judgement:
        last, finding = alarm.scans[-1], next(_findings(alarm.judgement)).text
        words = headline(alarm.verdict, ())
        yield Note("earlier_alarm", f"{words} on {show_date(last.date)} ({device_label(last.device)}): {finding}")
    if any(own.device == latest.device and not own.applies_to(latest.device, latest.simulated) for own in clinic):
        yield Note("simulated_limits", "The clinic's limits come from simulated eyes, and are not used for a real one.")


def _restart(selection: Selection, treatments: Sequence[Treatment]) -> Iterator[Note]:
    done = selection.treatment
    if selection.reset:
        yield Note("baseline_reset", f"A clinician reset the baseline on {show_date(selection.reset)}.")
    elif done and done.dated:
        text = f"{done.label.capitalize()} on {show_date(done.date)}: the series starts again from"
        yield Note("treatment", f"{text} {show_date(done.settled_on)}.")
    elif done:
        yield Note(
            "undated_treatment",
            f"{done.label.capitalize()} has no date, so scans before {show_date(done.settled_on)} may be too near it "
            "to settle the verdict. Enter its date.",
        )
    for planned in treatments[treatments.index(done) + 1 if done else 0 :]:
        if planned.dated:
            yield Note("planned_treatment", f"{planned.label.capitalize()} is planned for {show_date(planned.date)}.")
