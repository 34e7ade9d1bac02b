"""The figure's geometry, read back from its SVG."""

import re
from xml.etree import ElementTree

import pytest

from kerato.assessment.follow_up import follow_patient
from kerato.reports.follow_up.trends import trend_picture
from tests.follow_up.histories import TODAY, series

SVG = "{http://www.w3.org/2000/svg}"


def test_points_and_the_noise_band_stand_where_the_axes_say():
    patient = follow_patient(series({0: 52, 12: 53, 36: 56.5}), today=TODAY)
    panel = ElementTree.fromstring(trend_picture(patient).svg).find(f"{SVG}g")
    labels = [text for text in panel.findall(f"{SVG}text") if text.get("text-anchor") == "end"]
    (low, bottom), *_, (high, top) = [(float(text.text), float(text.get("y"))) for text in labels]

    def kmax(y):
        return low + (high - low) * (float(y) - bottom) / (top - bottom)

    xs, ys = zip(*(point.split(",") for point in panel.find(f"{SVG}polyline").get("points").split()), strict=True)
    assert list(map(kmax, ys)) == pytest.approx([52, 53, 56.5], abs=0.02)
    first, second, third = map(float, xs)
    assert (third - second) / (second - first) == pytest.approx(2, abs=0.01)
    band = next(path.get("d") for path in panel.findall(f"{SVG}path") if path.get("fill-opacity"))
    edges = re.match(r"M\S+ (\S+)H\S+V(\S+)H", band).groups()
    assert list(map(kmax, edges)) == pytest.approx([53 - 1.42, 53 + 1.42], abs=0.02)
