"""Reading tables beside pandas, which checks nothing, and writing simulated ones."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Timing, best_seconds, peak_mb, time_command
from kerato.readers.tables import read_table
from kerato.readers.tables.visits import read_visits
from kerato.reports.spreadsheet import write_table
from kerato.simulate.staging_cohort import staging_cohort
from kerato.simulate.visit_cohort import visit_cohort


def wide_table(rows: int, seed: int) -> pd.DataFrame:
    """A simulated cohort, filled out to 100 columns with numbers that the catalogue does not know."""
    cohort = staging_cohort(rows, seed)
    others = np.random.default_rng(seed).normal(0, 20, (rows, 100 - cohort.shape[1])).round(3)
    return pd.concat([cohort, pd.DataFrame(others).add_prefix("index_")], axis="columns")


def beside(task: str, size: str, ours: partial, peer: partial, repeats: int) -> Timing:
    seconds, peer_seconds = best_seconds(ours, repeats), best_seconds(peer, repeats)
    return Timing(task, "Python", size, seconds, f"pandas.{peer.func.__name__}", peer_seconds, peak_mb(ours))


def run(seed: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        csv, xlsx = Path(folder, "table.csv"), Path(folder, "table.xlsx")
        for rows in (10_000, 100_000):
            table, size = wide_table(rows, seed), f"{rows:,} × 100"
            for marks, separator, decimal in (("points", ",", "."), ("commas", ";", ",")):
                table.to_csv(csv, sep=separator, decimal=decimal, index=False)
                peer = partial(pd.read_csv, csv, sep=separator, decimal=decimal)
                yield beside(f"Read a CSV with decimal {marks}", size, partial(read_table, csv), peer, 4)
            yield time_command("Show a table's columns", size, "columns", csv)
        for rows in (2_000, 20_000):
            write_table(xlsx, staging_cohort(rows, seed))
            peer = partial(pd.read_excel, xlsx, engine="calamine")
            yield beside("Read a workbook", f"{rows:,} × 32", partial(read_table, xlsx), peer, 2)
        for patients in (1_000, 10_000):
            size = f"{20 * patients:,} rows"
            simulate = partial(visit_cohort, patients, seed, visits=9)
            yield Timing("Simulate visits", "Python", size, best_seconds(simulate, 1))
            yield Timing("Write a CSV", "Python", size, best_seconds(partial(write_table, csv, simulate()), 1))
            yield Timing("Read a CSV as visits", "Python", size, best_seconds(partial(read_visits, csv), 1))
