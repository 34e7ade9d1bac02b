"""How often the verdict is wrong on simulated eyes, as the docs' tables: python -m benchmarks.follow_up_rates."""

import argparse
import datetime
from collections import Counter

import numpy as np

from kerato.assessment.follow_up import follow_patient
from kerato.clinical.intervals import add_months
from kerato.clinical.limits import KMAX, SD_TO_LIMIT, limits_for, severity_edges
from kerato.clinical.progression import Verdict, is_progressive
from kerato.domain.device import MS39, PENTACAM, Device, device_label
from kerato.domain.eye import Eye
from kerato.domain.visit import Visit
from kerato.readers.tables.visits import read_visits
from kerato.simulate.visit_cohort import visit_cohort
from kerato.studies.repeatability import estimate_repeatability

START = datetime.date(2010, 1, 15)
DEVICES = (MS39, PENTACAM)
SPANS_MONTHS = (3, 7, 12, 24)
PAPER = "paper"
STUDIES = 100


def population(eyes: int, rng: np.random.Generator) -> np.ndarray:
    """Kmax in keratoconus (Altinkurt 2021, PubMed 34113464)."""
    return rng.normal(54.1, 5.7, eyes)


def scanned(true_d: np.ndarray, device: Device, rng: np.random.Generator) -> list[list[float]]:
    """A row an eye and a column a visit, with the noise that the device's limit implies."""
    limit = limits_for(device)[KMAX]
    sd = np.vectorize(lambda kmax_d: limit.at(kmax_d).value / SD_TO_LIMIT)(true_d)
    return rng.normal(true_d, sd).tolist()


def verdict(kmax_d: list[float], months: list[int], device: Device) -> Verdict:
    visits = [
        Visit("", "simulated", Eye.OD, add_months(START, month), device, {KMAX: value})
        for value, month in zip(kmax_d, months, strict=True)
    ]
    return follow_patient(visits, today=visits[-1].date).eyes[0].verdict


def two_visits(
    true_d: np.ndarray, months: np.ndarray | int, device: Device, rng: np.random.Generator, rise_d: float = 0
) -> dict[str, float]:
    """The share of eyes given each verdict, and the share that the paper's rule calls progressive."""
    limit, counts = limits_for(device)[KMAX], Counter[str]()
    pairs = scanned(np.column_stack([true_d, true_d + rise_d]), device, rng)
    for pair, span in zip(pairs, np.broadcast_to(months, len(pairs)).tolist(), strict=True):
        counts[verdict(pair, [0, span], device)] += 1
        counts[PAPER] += is_progressive(pair[0], pair[1], span / 12, limit, paper=True)
    return {name: counts[name] / len(pairs) for name in (*Verdict, PAPER)}


def ten_visits(true_d: np.ndarray, gap_months: int, device: Device, rng: np.random.Generator) -> list[float]:
    """Progressing and possible at the tenth visit, then progressing at any visit and at two running."""
    months = list(range(0, 10 * gap_months, gap_months))
    histories = scanned(np.repeat(true_d[:, None], 10, axis=1), device, rng)
    calls = np.array([[verdict(eye[:seen], months[:seen], device) for seen in range(2, 11)] for eye in histories])
    alarms = calls == Verdict.PROGRESSING
    found = alarms[:, -1], calls[:, -1] == Verdict.POSSIBLE, alarms.any(1), (alarms[:, 1:] & alarms[:, :-1]).any(1)
    return [float(np.mean(each)) for each in found]


def recovered(device: Device, seed: int) -> list[bool]:
    """For each band with enough eyes, whether a repeatability study's interval holds the simulator's limit."""
    visits = read_visits(visit_cohort(150, seed, device, visits=1, repeats=3)).visits
    bands = estimate_repeatability(visits, device=device, measures=[KMAX]).measures[0].bands
    pairs = zip(bands, limits_for(device)[KMAX].bands, strict=True)
    return [found.limit.low < true.limit.value < found.limit.high for found, true in pairs if found.limit]


def _head(*titles: str) -> None:
    print(f"\n| Device | {' | '.join(titles)} |\n|---|---|{'--:|' * (len(titles) - 1)}")


def _row(device: Device, case: str, shares: list[float]) -> None:
    print(f"| {device_label(device)} | {case} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eyes", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    eyes, fewer, rng = options.eyes, options.eyes // 5, np.random.default_rng(options.seed)

    def show(device: Device, case: str, shares: dict[str, float]) -> None:
        _row(device, case, [shares[name] for name in (Verdict.PROGRESSING, Verdict.POSSIBLE, PAPER)])

    calls = ("`progressing`", "`possible`", "The paper's rule")
    _head("Months apart", *calls)
    for device in DEVICES:
        show(device, "3 to 24", two_visits(population(eyes, rng), rng.integers(3, 25, eyes), device, rng))
        for span in SPANS_MONTHS:
            show(device, str(span), two_visits(population(eyes, rng), span, device, rng))
    _head("True Kmax, D", *calls)
    for device in DEVICES:
        for edge in severity_edges(device)[:-1]:
            for kmax_d in (edge.kmax_d - 0.05, edge.kmax_d + 0.05):
                show(device, f"{kmax_d:.2f}", two_visits(np.full(fewer, kmax_d), 12, device, rng))
    _head("True rise, D", *calls)
    for device in DEVICES:
        for rise_d in (1, 2):
            show(device, str(rise_d), two_visits(population(fewer, rng), 12, device, rng, rise_d))
    _head(
        "Months apart", "`progressing` at the tenth", "`possible` at the tenth", "Ever `progressing`", "Twice running"
    )
    for device in DEVICES:
        for gap in (6, 12):
            _row(device, str(gap), ten_visits(population(eyes // 20, rng), gap, device, rng))
    _head("Studies", "Intervals that hold the true limit")
    for device in DEVICES:
        held = [hit for study in range(STUDIES) for hit in recovered(device, options.seed + study)]
        _row(device, str(STUDIES), [float(np.mean(held))])


if __name__ == "__main__":
    main()
