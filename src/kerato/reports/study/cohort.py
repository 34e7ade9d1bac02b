"""Report parts that describe the eyes."""

import math
from collections.abc import Iterator

from kerato.reports import wording
from kerato.reports.study.document import Block, Bullets, Cell, Sheet, Shown, Text
from kerato.stats.groups import GroupRow, GroupTable
from kerato.studies.cohort import Cohort
from kerato.studies.fitted import describe

_STATISTICS = ("n", "median", "q1", "q3", "mean", "sd", "shapiro_p")


def cohort_flow(cohort: Cohort, name: str = "") -> list[Block]:
    account, prefix = cohort.account, f"{name}_" if name else ""
    flow = [
        (f"{account.unit.capitalize()}s in {cohort.source}", account.given),
        *((f"Left out: {cause}", count) for cause, count in account.by_cause),
        ("Eyes used", account.used),
        *((f"Eyes used that are '{level}'", count) for level, count in cohort.counts.items()),
    ]
    left_out = [(each.row, each.reason) for each in account.left_out]
    understood = [(column.header, column.name, column.meaning) for column in cohort.reading.columns]
    blanked = [f"Read as missing: {problem.text}" for problem in cohort.reading.blanked[:20]]
    return [
        Text(f"{describe(cohort)} {account.sentence}"),
        Sheet(f"{prefix}flow", "From the table to the cohort", ("Step", "Rows"), flow),
        Bullets([*(note.text for note in (*cohort.notes, *cohort.reading.notes)), *blanked]),
        Sheet(f"{prefix}left_out", "Each row that was left out", ("Row", "Reason"), left_out, folded=True),
        Sheet(f"{prefix}columns", "How the columns were read", ("Header", "Name", "Meaning"), understood, folded=True),
    ]


def by_group(table: GroupTable, name: str = "by_group") -> list[Block]:
    groups = [f"{level} (n = {size})" for level, size in zip(table.levels, table.sizes, strict=True)]
    numeric = [row for row in table.rows if not row.groups[0].counts]
    means = [
        [row.name]
        + [Shown(None, "{} ± {}".format(*_alike(row, each.mean, each.sd))) for each in row.groups]
        + [Shown(None, " / ".join(wording.p_value(each.shapiro_p) for each in row.groups))]
        for row in numeric
    ]
    numbers = [
        [row.name, level, *(getattr(summary, statistic) for statistic in _STATISTICS)]
        for row in numeric
        for level, summary in zip(table.levels, row.groups, strict=True)
    ]
    note = f"The last column is corrected for multiple tests. Positions are temporal-positive. {table.note}"
    return [
        Sheet(
            name,
            "By group: median (quartiles), or count (share)",
            ("Variable", *groups, "Test", "p", "p, Holm"),
            [line for row in table.rows for line in _lines(row)],
            note,
        ),
        Sheet("", "Means, SDs and tests of normality", ("Variable", *groups, "Shapiro-Wilk p"), means, folded=True),
        Sheet(f"{name}_numbers", "", ("variable", "group", *_STATISTICS), numbers, shown_rows=0),
    ]


def _alike(row: GroupRow, *values: float) -> list[str]:
    """With the same decimals along a row: enough for two figures of its largest SD."""
    spread = max((each.sd for each in row.groups if each.sd > 0), default=1)
    return [wording.number(value, max(0, 1 - math.floor(math.log10(spread / 2)))) for value in values]


def _lines(row: GroupRow) -> Iterator[list[Cell]]:
    tested: list[Cell] = [row.test.name, row.test, Shown(row.p_holm, wording.p_value(row.p_holm))]
    if not row.groups[0].counts:
        texts = ["{} ({} to {})".format(*_alike(row, each.median, each.q1, each.q3)) for each in row.groups]
        yield [row.name, *(Shown(text, text) for text in texts), *tested]
    for place, category in enumerate(row.groups[0].counts):
        texts = [f"{each.counts[category]} ({each.counts[category] / max(each.n, 1):.0%})" for each in row.groups]
        yield [f"{row.name}: {category}", *(Shown(text, text) for text in texts), *(["", "", ""] if place else tested)]
