"""A clinic's own noise limits, by severity, from scans that were repeated before the eye could change."""

import datetime
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from kerato.assessment.follow_up import history
from kerato.clinical.intervals import REPEAT_DAYS
from kerato.clinical.limits import (
    KMAX,
    SD_TO_LIMIT,
    Band,
    Basis,
    ClinicLimits,
    Edge,
    Limit,
    band_labels,
    severity_edges,
)
from kerato.clinical.progression import ASPECTS, SETTLING_MONTHS, comparable
from kerato.domain.catalogue import MEASURES, Mirror, label_of
from kerato.domain.device import Device, device_label
from kerato.domain.errors import KeratoError, Note
from kerato.domain.visit import Visit
from kerato.stats.estimate import Estimate
from kerato.stats.resample import patient_bootstrap

MIN_EYES = 15  # two scans of each give an interval of about 0.74 to 1.55 times the limit
MAX_WITHIN_DAYS = 90

# Not the scanner's work: a table usually copies these from one repeat to the next.
_NOT_SCANNED = frozenset(
    {"age_years", "cdva_decimal", "udva_decimal", "lens_acuity_decimal"}
    | {"sphere_d", "cylinder_d", "refraction_axis_deg", "placido_coverage_percent"}
)
_COPY_MEASURES = 4  # two true repeats may agree in a few rounded values, but not in so many
_OUTLIER_SDS = 5

_NO_ID = Note("no_patient_id", "no patient id")
_OTHER_DEVICE = Note("other_device", "on another device")
_UNUSABLE = Note("unusable", "rejected, or without a Kmax")
_FLAGGED = Note("flagged", "flagged by the device")
_SETTLING = Note("after_treatment", f"within {SETTLING_MONTHS} months of a treatment")
_COPY = Note("duplicate", "a copy of another scan")
_ALONE = Note("not_repeated", "not repeated")


@dataclass(frozen=True)
class BandNoise:
    band: str
    eyes: int
    scans: int
    within_sd: Estimate | None
    limit: Estimate | None
    reason: Note | None  # why there is no limit


@dataclass(frozen=True)
class MeasureNoise:
    measure: str
    bands: tuple[BandNoise, ...]
    overall: BandNoise


@dataclass(frozen=True)
class Repeatability:
    device: Device
    simulated: bool
    within_days: int
    edges: tuple[Edge, ...]
    scans_given: int
    scans: int
    eyes: int
    patients: int
    left_out: tuple[tuple[Note, int], ...]
    measures: tuple[MeasureNoise, ...]
    repeats: pd.DataFrame  # a row for each set of repeats and measure: its mean Kmax and its SD
    notes: tuple[Note, ...]

    @property
    def judged(self) -> list[MeasureNoise]:
        """The measures that a verdict rests on: Kmax, and the first of each aspect."""
        found = {noise.measure: noise for noise in self.measures}
        return [
            next(found[name] for name in names if name in found)
            for names in ([KMAX], *ASPECTS)
            if found.keys() & set(names)
        ]

    @property
    def limits(self) -> ClinicLimits:
        measures = {
            noise.measure: tuple(
                Band(edge, Limit(band.limit.value, Basis.CLINIC) if band.limit else None)
                for edge, band in zip(self.edges, noise.bands, strict=True)
            )
            for noise in self.measures
            if any(band.limit for band in noise.bands)
        }
        return ClinicLimits(self.device, measures, self.simulated)

    def to_json(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name not in ("edges", "repeats")}
        left_out = [{"code": why.code, "text": why.text, "scans": count} for why, count in self.left_out]
        return {**plain, "left_out": left_out}


def estimate_repeatability(
    visits: Sequence[Visit],
    *,
    device: Device,
    measures: Sequence[str] | None = None,
    bands: Sequence[float] | None = None,
    within_days: int = REPEAT_DAYS,
    seed: int = 0,
) -> Repeatability:
    """`bands` are the values of Kmax at which one band ends; none gives a single band."""
    if not 0 <= within_days <= MAX_WITHIN_DAYS:
        raise KeratoError(f"Repeats may be 0 to {MAX_WITHIN_DAYS} days apart, not {within_days}: the eye would change.")
    edges = severity_edges(device) if bands is None else _edges(bands)
    left_out: Counter[Note] = Counter()
    sets = list(_sets_of_repeats(visits, device, within_days, left_out))
    if not sets:
        why = "; ".join(f"{count:,} {reason.text}" for reason, count in left_out.most_common())
        raise KeratoError(
            f"No eye has two usable scans on the {device_label(device)} within {within_days} days (scans: "
            f"{why or 'none'}). Scan at least {MIN_EYES} eyes twice, on one day or a few days apart."
        )
    repeats = _spreads(sets, edges, measures)
    noise = tuple(
        _measure_noise(name, rows, band_labels(edges), seed) for name, rows in repeats.groupby("measure", sort=False)
    )
    if not any(band.limit for measure in noise for band in measure.bands):
        why = "; ".join(f"Kmax {band.band}: {band.reason.text}" for band in noise[0].bands if band.reason)
        raise KeratoError(f"No limit can be estimated. {why}. Scan more eyes, or join bands with --bands.")
    return Repeatability(
        device=device,
        simulated=any(scan.simulated for scans in sets for scan in scans),
        within_days=within_days,
        edges=edges,
        scans_given=len(visits),
        scans=sum(map(len, sets)),
        eyes=len({(scans[0].patient, scans[0].eye) for scans in sets}),
        patients=len({scans[0].patient for scans in sets}),
        left_out=tuple(left_out.most_common()),
        measures=noise,
        repeats=repeats[["measure", "kmax_d", "sd"]],
        notes=tuple(_notes(sets, repeats)),
    )


def _edges(bands: Sequence[float]) -> tuple[Edge, ...]:
    low, high = MEASURES[KMAX].low, MEASURES[KMAX].high
    if not all(a < b for a, b in itertools.pairwise([low, *bands, high])):
        raise KeratoError(f"The bands' edges must be rising values of Kmax between {low} and {high} D, as in 48,53,58.")
    return (*map(Edge, bands), Edge())


def _sets_of_repeats(
    visits: Sequence[Visit], device: Device, within_days: int, left_out: Counter[Note]
) -> Iterator[list[Visit]]:
    eyes = history.by_eye(visit for visit in visits if visit.patient)
    left_out.update(_NO_ID for visit in visits if not visit.patient)
    window = datetime.timedelta(within_days)
    for key in sorted(eyes):
        treatments = history.treatments_of(eyes[key])
        sets: list[list[Visit]] = []
        for visit in eyes[key]:
            if visit.device != device:
                left_out[_OTHER_DEVICE] += 1
            elif history.unusable(visit):
                left_out[_UNUSABLE] += 1
            elif history.is_flagged(visit):
                left_out[_FLAGGED] += 1
            elif any(each.unsettles(visit.date) for each in treatments):
                left_out[_SETTLING] += 1
            elif not sets or visit.date - sets[-1][0].date > window:
                sets.append([visit])
            elif any(_is_copy(visit, other) for other in sets[-1]):
                left_out[_COPY] += 1
            else:
                sets[-1].append(visit)
        left_out.update(_ALONE for scans in sets if len(scans) == 1)
        yield from (scans for scans in sets if len(scans) > 1)


def _is_copy(visit: Visit, other: Visit) -> bool:
    """A copy would pass for perfect agreement, and make the limit too small."""
    if visit.date != other.date or visit.measures[KMAX] != other.measures[KMAX]:
        return False
    shared = [name for name in visit.measures.keys() - _NOT_SCANNED if comparable(name, visit, other)]
    timed = visit.time == other.time and visit.time not in (None, datetime.time.min)  # midnight stands for no time
    equal = all(visit.measures[name] == other.measures[name] for name in shared)
    return equal and (timed or len(shared) >= _COPY_MEASURES)


def _spreads(sets: list[list[Visit]], edges: Sequence[Edge], measures: Sequence[str] | None) -> pd.DataFrame:
    """For each set of repeats and each measure, the sum of squares about the set's own mean."""
    scans = [scan for repeats in sets for scan in repeats]
    values = pd.DataFrame([scan.measures for scan in scans], dtype=float)
    place = np.repeat(np.arange(len(sets)), [len(repeats) for repeats in sets])
    kmax_d = values[KMAX].groupby(place).mean().to_numpy()
    about = pd.DataFrame(
        {
            "kmax_d": kmax_d,
            "band": [next(index for index, edge in enumerate(edges) if edge.holds(value)) for value in kmax_d],
            "patient": pd.factorize(pd.Series([repeats[0].patient for repeats in sets]))[0],
            "eye": pd.factorize(pd.Series([(repeats[0].patient, repeats[0].eye) for repeats in sets]))[0],
        }
    )
    parts = []
    for name in measures or [KMAX, *(name for name in MEASURES if name != KMAX and name not in _NOT_SCANNED)]:
        part = _squares(name, values[name], place, scans) if name in values else pd.DataFrame()
        if len(part):
            parts.append(part.join(about).assign(measure=name))
        elif measures:
            raise KeratoError(
                f"No eye has {label_of(name)} ({name}) in two repeated scans. Leave it out of --measures."
            )
    if not parts:
        raise KeratoError("No measure stands in two repeated scans from one origin: the device's, or Kerato's.")
    spreads = pd.concat(parts)
    return spreads.assign(sd=np.sqrt(spreads["squares"] / spreads["df"]))


def _squares(name: str, values: pd.Series, place: np.ndarray, scans: Sequence[Visit]) -> pd.DataFrame:
    # The device's value and ours are never repeats of each other.
    groups = 2 * place + np.array([name in scan.computed for scan in scans])
    offsets = values - values.groupby(groups).transform("first")
    if MEASURES[name].mirror is Mirror.AXIS:
        offsets = (offsets + 90) % 180 - 90  # 179° is 2° from 1°
    part = offsets.groupby(groups).agg(["count", "var"]).query("count > 1")
    part = pd.DataFrame({"scans": part["count"], "df": part["count"] - 1, "squares": part["var"] * (part["count"] - 1)})
    return part.groupby(part.index // 2).sum()


def _measure_noise(name: str, rows: pd.DataFrame, labels: list[str], seed: int) -> MeasureNoise:
    members = [*(rows["band"] == index for index in range(len(labels))), rows["band"] >= 0]
    inside = np.column_stack(members)
    squares, df = inside * rows[["squares"]].to_numpy(), inside * rows[["df"]].to_numpy(float)
    resampled = patient_bootstrap(
        lambda weights: np.sqrt(weights @ squares / (weights @ df)), rows["patient"], seed=seed
    )
    *bands, overall = (
        _band_noise(label, rows[member], sd)
        for label, member, sd in zip([*labels, "all eyes"], members, resampled, strict=True)
    )
    return MeasureNoise(name, tuple(bands), overall)


def _band_noise(label: str, rows: pd.DataFrame, resampled: Estimate) -> BandNoise:
    eyes, scans, df = rows["eye"].nunique(), int(rows["scans"].sum()), int(rows["df"].sum())
    if eyes < MIN_EYES:
        reason = Note("too_few_eyes", f"too few eyes ({eyes}, and {MIN_EYES} are needed)")
        return BandNoise(label, eyes, scans, None, None, reason)
    if (rows["squares"] > 0).mean() < 1 / 3:
        reason = Note("no_variation", "most repeats are equal, so they are copies or too coarsely rounded")
        return BandNoise(label, eyes, scans, None, None, reason)
    # Chi-squared is exact for normal noise. The bootstrap is wider when some patients scan worse than others.
    low, high = (resampled.value * math.sqrt(df / special.chdtri(df, tail)) for tail in (0.025, 0.975))
    sd = Estimate(resampled.value, float(np.fmin(low, resampled.low)), float(np.fmax(high, resampled.high)))
    limit = Estimate(SD_TO_LIMIT * sd.value, SD_TO_LIMIT * sd.low, SD_TO_LIMIT * sd.high)
    return BandNoise(label, eyes, scans, sd, limit, None)


def _notes(sets: list[list[Visit]], repeats: pd.DataFrame) -> Iterator[Note]:
    if all(scans[0].date == scans[-1].date for scans in sets):
        yield Note(
            "same_day_only",
            "Every repeat was on the same day. Scans on different days may differ more, so these limits may be "
            "too small for follow-up. Repeats a few days apart measure that too.",
        )
    kmax = repeats[repeats["measure"] == KMAX]
    typical = kmax.groupby("band")["sd"].transform("median") / 0.6745  # the median of a half-normal
    wild = kmax[(typical > 0) & (kmax["sd"] > _OUTLIER_SDS * typical)].sort_values("sd", ascending=False)
    if len(wild):
        where = "; ".join(sets[index][0].source for index in wild.index[:5])
        yield Note(
            "outliers",
            f"Sets of repeats whose Kmax spreads over {_OUTLIER_SDS} times as much as is usual: {len(wild)} ({where}). "
            "They are counted, and widen the limit. Check them for a wrong eye or a typing slip.",
        )
