"""The noise within repeats, by severity, with intervals."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import special

from kerato.clinical.intervals import REPEAT_DAYS
from kerato.clinical.limits import (
    KMAX,
    SD_TO_LIMIT,
    Edge,
    band_labels,
    severity_edges,
)
from kerato.domain.catalogue import MEASURES, Mirror, label_of
from kerato.domain.device import Device, device_label
from kerato.domain.errors import KeratoError, Note
from kerato.domain.visit import Visit
from kerato.stats.estimate import Estimate
from kerato.stats.resample import patient_bootstrap
from kerato.studies.repeatability.repeats import NOT_SCANNED, sets_of_repeats
from kerato.studies.repeatability.result import BandNoise, MeasureNoise, Repeatability

MIN_EYES = 15  # two scans of each give an interval of about 0.74 to 1.55 times the limit
MAX_WITHIN_DAYS = 90
_OUTLIER_SDS = 5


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
    sets = list(sets_of_repeats(visits, device, within_days, left_out))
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
        raise KeratoError(f"No limit can be estimated. {why}. Scan more eyes, or join bands (--bands).")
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
    for name in measures or [KMAX, *(name for name in MEASURES if name != KMAX and name not in NOT_SCANNED)]:
        part = _squares(name, values[name], place, scans) if name in values else pd.DataFrame()
        if len(part):
            parts.append(part.join(about).assign(measure=name))
        elif measures:
            raise KeratoError(f"No eye has {label_of(name)} ({name}) in two repeated scans. Leave it out (--measures).")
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
