import datetime
import math
import re
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest

from kerato.reports import theme, wording
from kerato.reports.figures import drawing, picture
from kerato.reports.pdf import render_png
from tests.reports.eyes import pixels


def chart(title):
    with drawing(3, 2) as figure:
        figure.subplots().set_title(title)
        return picture(figure, title)


def test_a_label_is_never_read_as_mathematics():
    assert r"cost $\nosuch_{$" in chart(r"cost $\nosuch_{$").svg


def test_charts_are_the_same_from_any_thread_and_leave_the_callers_style_alone():
    expected = chart("Kmax")
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "red"}), ThreadPoolExecutor(4) as pool:
        assert set(pool.map(chart, ["Kmax"] * 4)) == {expected}
        assert matplotlib.rcParams["font.size"] == 30


def test_a_png_has_the_figures_size():
    assert pixels(render_png(chart("Kmax"), ppi=100)).shape == (200, 300, 3)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (wording.number(-0.004), "0.00"),
        (wording.number(-1.5, 1), "−1.5"),
        (wording.number(1.5, 1, signed=True), "+1.5"),
        (wording.number(math.nan), "–"),
        (wording.percent(None), "–"),
        (wording.p_value(0.0004), "<0.001"),
        (wording.day(datetime.date(2024, 4, 3)), "3 Apr 2024"),
        (wording.measure(None, "kmax_d"), "not measured"),
    ],
)
def test_wording(shown, expected):
    assert shown == expected


def test_pdf_page_and_figures_use_the_stylesheets_colours():
    css = (theme.STATIC / "kerato.css").read_text(encoding="utf-8")
    in_pdf = re.findall(r"#[0-9a-f]{6}", (theme.TEMPLATES / "page.typ").read_text(encoding="utf-8"))
    assert in_pdf and all(colour in css for colour in [*in_pdf, theme.INK, theme.MUTED, theme.RULE, theme.WASH])
