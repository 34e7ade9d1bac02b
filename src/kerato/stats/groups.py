"""The table by group: each variable summarised in each group, with a test of their difference."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from kerato.stats.estimate import Test, holm
from kerato.stats.resample import one_row_per_patient

_SHAPIRO_LARGEST = 5000  # its p-value is not accurate beyond this
_RANK_SMALLEST = 5  # the group size that the chi-squared approximation of Kruskal-Wallis needs


@dataclass(frozen=True)
class Summary:
    """One variable in one group. Categories have only `n` and `counts`."""

    n: int
    median: float = math.nan
    q1: float = math.nan
    q3: float = math.nan
    mean: float = math.nan
    sd: float = math.nan
    shapiro_p: float | None = None
    counts: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class GroupRow:
    name: str
    groups: tuple[Summary, ...]
    test: Test
    p_holm: float | None = None


@dataclass(frozen=True)
class GroupTable:
    levels: tuple[str, ...]
    sizes: tuple[int, ...]
    rows: tuple[GroupRow, ...]
    note: str


def compare_groups(
    variables: Mapping[str, np.ndarray],
    y: ArrayLike,
    levels: Sequence[str],
    *,
    patients: ArrayLike | None = None,
    seed: int = 0,
) -> GroupTable:
    """Object arrays are categories, with None for missing; the rest are numbers, with NaN.

    The tests assume independent rows, so they use one row for each patient. The summaries use every row.
    """
    group = np.asarray(y, dtype=int)
    tested = np.zeros(len(group), dtype=bool)
    tested[slice(None) if patients is None else one_row_per_patient(patients, seed)] = True
    members = [group == code for code in range(len(levels))]
    rows = []
    for name, values in variables.items():
        describe = _categories if values.dtype.kind in "OU" else _numbers
        rows.append(describe(name, [values[each] for each in members], [values[each & tested] for each in members]))
    note = f"Tests use one eye chosen at random for each of the {tested.sum()} patients; summaries use every eye."
    return GroupTable(
        tuple(levels),
        tuple(int(each.sum()) for each in members),
        tuple(replace(row, p_holm=p) for row, p in zip(rows, holm([row.test.p for row in rows]), strict=True)),
        "" if tested.all() else note,
    )


def _numbers(name: str, shown: list[np.ndarray], tested: list[np.ndarray]) -> GroupRow:
    from scipy import stats

    shown, tested = ([values[~np.isnan(values)] for values in groups] for groups in (shown, tested))
    summaries = []
    for values, sample in zip(shown, tested, strict=True):
        if not len(values):
            summaries.append(Summary(0))
            continue
        testable = 3 <= len(sample) <= _SHAPIRO_LARGEST and np.ptp(sample) > 0
        median, q1, q3 = np.percentile(values, [50, 25, 75]).tolist()
        sd = float(values.std(ddof=1)) if len(values) > 1 else math.nan
        shapiro_p = float(stats.shapiro(sample).pvalue) if testable else None
        summaries.append(Summary(len(values), median, q1, q3, float(values.mean()), sd, shapiro_p))
    normal = all(summary.shapiro_p is not None and summary.shapiro_p >= 0.05 for summary in summaries)
    return GroupRow(name, tuple(summaries), _location_test(tested, normal))


def _location_test(samples: list[np.ndarray], normal: bool) -> Test:
    from scipy import stats

    name = "Kruskal-Wallis" if len(samples) > 2 else "Welch t" if normal else "Mann-Whitney"
    smallest = _RANK_SMALLEST if len(samples) > 2 else 3
    if min(map(len, samples)) < smallest:
        return Test.not_valid(name, f"a group has fewer than {smallest} values")
    if np.ptp(np.concatenate(samples)) == 0:
        return Test.not_valid(name, "every value is the same")
    if len(samples) > 2:
        return Test.chi_squared(name, stats.kruskal(*samples).statistic, len(samples) - 1)
    result = stats.ttest_ind(*samples, equal_var=False) if normal else stats.mannwhitneyu(*samples)
    return Test(name, float(result.statistic), float(result.df) if normal else None, float(result.pvalue))


def _categories(name: str, shown: list[np.ndarray], tested: list[np.ndarray]) -> GroupRow:
    tallies, tested_tallies = ([Counter(values.tolist()) for values in groups] for groups in (shown, tested))
    categories = sorted({value for tally in tallies for value in tally} - {None})
    counts = [{category: tally[category] for category in categories} for tally in tallies]
    table = np.array([[tally[category] for category in categories] for tally in tested_tallies], dtype=int)
    summaries = tuple(Summary(sum(each.values()), counts=each) for each in counts)
    return GroupRow(name, summaries, _independence_test(table[:, table.any(axis=0)]))


def _independence_test(table: np.ndarray) -> Test:
    """Pearson's test where Cochran's rule allows it (with Yates's correction for 2 x 2, as in R), else Fisher's."""
    from scipy import stats

    if table.shape[1] < 2 or not table.any(axis=1).all():
        return Test.not_valid("Chi-squared", "it needs two categories, and values in every group")
    result = stats.chi2_contingency(table)
    if result.expected_freq.min() >= 1 and (result.expected_freq < 5).mean() <= 0.2:
        return Test.chi_squared("Chi-squared", result.statistic, int(result.dof))
    if table.shape == (2, 2):
        return Test("Fisher's exact", p=float(stats.fisher_exact(table).pvalue))
    return Test.not_valid("Chi-squared", "too many expected counts are below 5")
