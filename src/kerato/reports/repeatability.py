"""The report of a repeatability study."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from kerato.clinical.limits import KMAX, SD_TO_LIMIT, Limit, limits_for
from kerato.domain.catalogue import MEASURES
from kerato.domain.device import device_label
from kerato.reports.figures import drawing, picture
from kerato.reports.study.document import Bullets, Chart, Report, Section, Sheet, Text
from kerato.reports.theme import BLUE, INK, MUTED, SKY
from kerato.studies.repeatability import MIN_EYES, MeasureNoise, Repeatability

_MOST_CHARTS = 4


def repeatability_report(result: Repeatability) -> Report:
    judged = result.judged
    lead = (judged or result.measures)[0]
    measure = MEASURES[lead.measure]
    refused = [band for band in lead.bands if band.reason]
    summary = [
        f"Two scans of an unchanged eye differ by less than these limits 95 times in 100. They come from "
        f"{result.scans:,} scans of {result.eyes:,} eyes of {result.patients:,} patients.",
        *(f"No limit for a Kmax {band.band}: {band.reason.text}." for band in refused if band.reason),
        "An administrator puts them into use in the web app; on the command line, give limits.json to --limits. "
        "Where a band has no limit, the published one stays.",
    ]
    charts = [_chart(result, noise) for noise in (judged or result.measures)[:_MOST_CHARTS]]
    flow = [("Given", result.scans_given), *((f"Left out: {why.text}", count) for why, count in result.left_out)]
    return Report(
        title="Repeatability study",
        subtitle=f"{device_label(result.device)}; repeats within {result.within_days} days",
        headline=f"{measure.label} has a limit in {len(lead.bands) - len(refused)} of {len(lead.bands)} bands",
        summary=summary,
        tone="caution" if refused or result.notes else "good",
        key_figures=[
            (
                f"{measure.label} limit, {measure.unit}, for Kmax {band.band}",
                band.limit.show() if band.limit else "none",
            )
            for band in lead.bands
        ],
        simulated=result.simulated,
        sections=[
            Section(
                "Limits that follow-up uses",
                [*(Text(note.text, "warning") for note in result.notes), *charts, limits_sheet(result, judged)],
            ),
            Section(
                "All measures",
                [replace(limits_sheet(result), caption="Every measure, by band", folded=True, shown_rows=None)],
            ),
            Section("Scans", [Sheet("", "", ["Scans", "Number"], [*flow, ("Used", result.scans)])]),
            Section("Method", [Bullets(_method(result))]),
        ],
    )


def limits_sheet(result: Repeatability, measures: list[MeasureNoise] | None = None) -> Sheet:
    rows = [
        (
            MEASURES[noise.measure].label,
            MEASURES[noise.measure].unit,
            band.band,
            band.eyes,
            band.scans,
            band.within_sd,
            band.limit,
            limit.value if limit else None,
            band.reason.text if band.reason else "",
        )
        for noise in (result.measures if measures is None else measures)
        for band, limit in zip((*noise.bands, noise.overall), (*_published(result, noise), None), strict=True)
    ]
    header = ["Measure", "Unit", "Kmax", "Eyes", "Scans", "Within-eye SD", "Limit", "Default limit", "Why none"]
    return Sheet(
        "repeatability", "With 95% intervals. The default is what follow-up uses without this study.", header, rows
    )


def _published(result: Repeatability, noise: MeasureNoise) -> list[Limit | None]:
    """The default limit of each band, where it is one value all through the band."""
    default = limits_for(result.device).get(noise.measure)
    if default is None:
        return [None] * len(result.edges)
    bounds = [0, *(edge.kmax_d for edge in result.edges[:-1]), MEASURES[KMAX].high]
    ends = [(default.find(low + 0.001), default.find(high - 0.001)) for low, high in itertools.pairwise(bounds)]
    return [first if first == last else None for first, last in ends]


def _chart(result: Repeatability, noise: MeasureNoise) -> Chart:
    measure = MEASURES[noise.measure]
    repeats = result.repeats[result.repeats["measure"] == noise.measure]
    kmax_d = repeats["kmax_d"].to_numpy()
    span = kmax_d.min() - 0.5, kmax_d.max() + 0.5
    bounds = np.clip([span[0], *(edge.kmax_d for edge in result.edges)], *span)
    with drawing(5.6, 3.6) as figure:
        axes = figure.subplots()
        look: dict[str, Any] = {
            "s": 9,
            "color": MUTED,
            "alpha": 0.55,
            "linewidths": 0,
            "rasterized": len(repeats) > 2000,
        }
        # With two scans, √2 SD is their difference.
        axes.scatter(kmax_d, np.sqrt(2) * repeats["sd"], label="A set of repeats", **look)
        for index, (band, default) in enumerate(zip(noise.bands, _published(result, noise), strict=True)):
            across = bounds[index : index + 2]
            if band.limit:
                axes.fill_between(across, band.limit.low, band.limit.high, color=SKY, alpha=0.3, linewidth=0)
                axes.plot(across, [band.limit.value] * 2, color=BLUE, label="Limit, with its interval")
            if default:
                axes.plot(across, [default.value] * 2, color=INK, linestyle="--", linewidth=1, label="Default limit")
        handles, labels = axes.get_legend_handles_labels()
        named = dict(zip(labels, handles, strict=True))
        figure.legend(named.values(), named.keys(), loc="outside lower center", ncols=3)
        unit = f", {measure.unit}" if measure.unit else ""
        axes.set(title=measure.label, xlabel="Mean Kmax, D", ylabel=f"Difference between scans{unit}", ylim=(0, None))
        drawn = picture(figure, f"The spread of repeated {measure.label} against Kmax, with each band's limit")
    return Chart(noise.measure, "With three or more scans, the root mean square of their differences.", drawn)


def _method(result: Repeatability) -> list[str]:
    return [
        f"Repeats are an eye's scans within {result.within_days} days of the first. Their mean Kmax picks the band.",
        "The within-eye SD is the square root of the variance within sets, pooled over a band. "
        f"The limit is {SD_TO_LIMIT} times it (Bland and Altman; not checked against the source).",
        "Each end of an interval is the wider of two: chi-squared, and 1,000 resamples of patients.",
        f"A band needs {MIN_EYES} eyes. No value is dropped for being far out.",
        "Beside Kmax, follow-up judges one measure each of the front, the back and the thickness. "
        "Judging them all would raise false alarms.",
    ]
