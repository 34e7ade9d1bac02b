"""An eye's drawings and reports. The peers draw the same maps with Matplotlib and the same 3D figure with plotly.py."""

import io
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import plotly.graph_objects as go
from jinja2.utils import htmlsafe_json_dumps
from matplotlib.figure import Figure

import kerato
from benchmarks.timing import Timing, best_seconds, time_call, time_command
from kerato.geometry import MAP_AXIS_MM, corneal_maps
from kerato.reports.eye.cornea3d import cornea_figure
from kerato.reports.eye.maps import FOUR_MAPS, map_pictures
from kerato.reports.eye.report import html_report, pdf_report
from kerato.reports.eye.scales import SCALES


def run(seed: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        for patients in (1, 10):
            folder = Path(scratch, str(patients))
            kerato.simulate_scans(folder, patients=patients, seed=seed)
            scans = kerato.analyze(folder).assessments
            size = f"{len(scans)} scans"
            for kind, report in (("HTML", html_report), ("PDF", pdf_report)):
                work, task = partial(report, scans), f"{kind} report of scans"
                yield time_call(task, size, work, repeats=2)
                yield time_command(task, size, "analyze", folder, "--report", folder.with_suffix(f".{kind.lower()}"))

    scan = scans[0]
    maps = corneal_maps(scan.cornea)
    peer = {"Matplotlib": best_seconds(lambda: _matplotlib(maps))}
    yield time_call("Four maps as SVG", "1 eye", lambda: map_pictures(maps, scan.eye, scan.measures, FOUR_MAPS), peer)

    figure = partial(cornea_figure, scan.cornea, maps, scan.eye)
    peer = {"plotly.py": best_seconds(lambda: go.Figure(figure()["data"]).to_json())}
    yield time_call("3D cornea as JSON", "1 eye", lambda: htmlsafe_json_dumps(figure()), peer)


def _matplotlib(maps: dict) -> None:
    for name in FOUR_MAPS:
        figure, scale = Figure(), SCALES[name]
        axes = figure.subplots()
        bands = axes.contourf(MAP_AXIS_MM, MAP_AXIS_MM, maps[name], scale.edges, colors=scale.colours, extend="both")
        axes.set_axis_off()
        figure.colorbar(bands)
        figure.savefig(io.StringIO(), format="svg")
