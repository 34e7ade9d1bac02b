"""Reading tables beside pandas, which checks nothing, and simulating and writing them."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Timing, best_seconds, time_call, time_command
from kerato.readers.tables import read_table
from kerato.readers.tables.visits import read_visits
from kerato.reports.spreadsheet import csv_bytes, write_table
from kerato.simulate.staging_cohort import staging_cohort
from kerato.simulate.visit_cohort import visit_cohort


def wide_table(rows: int, seed: int) -> pd.DataFrame:
    """A simulated cohort, filled out to 100 columns with numbers that the catalogue does not know."""
    cohort = staging_cohort(rows, seed)
    others = np.random.default_rng(seed).normal(0, 20, (rows, 100 - cohort.shape[1])).round(3)
    return pd.concat([cohort, pd.DataFrame(others).add_prefix("index_")], axis="columns")


def beside(task: str, size: str, ours: partial, peer: partial, repeats: int) -> Timing:
    return time_call(task, size, ours, {f"pandas.{peer.func.__name__}": best_seconds(peer, repeats)}, repeats)


def run(seed: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        for scale in (1, 10):
            yield from _staging_tables(Path(folder), scale, seed)
            yield from _visit_tables(Path(folder), scale, seed)


def _staging_tables(folder: Path, scale: int, seed: int) -> Iterator[Timing]:
    csv, xlsx = folder / "eyes.csv", folder / "eyes.xlsx"
    table, size = wide_table(10_000 * scale, seed), f"{10_000 * scale:,} × 100"
    for marks, separator, decimal in (("points", ",", "."), ("commas", ";", ",")):
        csv.write_bytes(csv_bytes(table, separator).replace(b".", decimal.encode()))
        peer = partial(pd.read_csv, csv, sep=separator, decimal=decimal)
        yield beside(f"Read a CSV with decimal {marks}", size, partial(read_table, csv), peer, 3)
    yield time_command("Show a table's columns", size, "columns", csv)

    eyes = 1000 * scale
    table, size = staging_cohort(eyes, seed), f"{eyes:,} × 32"
    peer = partial(table.to_excel, xlsx, engine="xlsxwriter", index=False)
    yield beside("Write a workbook", size, partial(write_table, xlsx, table), peer, 1)
    peer = partial(pd.read_excel, xlsx, engine="calamine")
    yield beside("Read a workbook", size, partial(read_table, xlsx), peer, 3)
    yield time_call("Simulate staging", size, partial(staging_cohort, eyes, seed))
    yield time_command("Simulate staging", size, "simulate", "staging", "--out", csv, "--patients", eyes, "--force")


def _visit_tables(folder: Path, scale: int, seed: int) -> Iterator[Timing]:
    csv, patients = folder / "visits.csv", 1000 * scale
    simulate = partial(visit_cohort, patients, seed, visits=9)
    visits = simulate()
    size = f"{len(visits):,} rows"
    yield time_call("Simulate visits", size, simulate, repeats=1)
    options = ("--out", csv, "--patients", patients, "--visits", 9, "--force")
    yield time_command("Simulate visits", size, "simulate", "visits", *options)
    yield beside("Write a CSV", size, partial(write_table, csv, visits), partial(visits.to_csv, csv, index=False), 1)
    yield time_call("Read a CSV as visits", size, partial(read_visits, csv), repeats=1)

    exams = visits.drop_duplicates(["patient", "eye", "date"])
    both = exams.pivot(index=["patient", "date", "device"], columns="eye", values=["kmax_d", "k2_d", "thinnest_um"])
    write_table(csv, both.set_axis(map(" ".join, both.columns), axis="columns").reset_index())
    yield time_call("Read a column for each eye", f"{len(both):,} rows", partial(read_table, csv))

    few = visits.head(len(visits) // 10)
    exam = {"Pat-ID:": few["patient"], "D.o.Birth:": few["birth_date"], "Exam Eye:": few["eye"]}
    exam |= {"Exam Date:": few["date"], "Exam Time:": few["time"]}
    files = {"INDEX-LOAD.CSV": {"K Max (Front):": few["kmax_d"]}, "PACHY-LOAD.CSV": {"Pachy Min:": few["thinnest_um"]}}
    for name, own in files.items():
        write_table(folder / name, pd.DataFrame(exam | own))
    summaries = [folder / name for name in files]
    yield time_call("Join two Pentacam summary files", f"{len(few):,} exams", partial(read_table, summaries))
