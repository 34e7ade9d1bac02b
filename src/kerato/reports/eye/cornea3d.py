"""The eye's own cornea as a Plotly figure, in plain data that static/cornea.js draws.

The figure's x and y are the maps'. Its z points at the examiner, so that the cornea is a dome and not a mirror image.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from kerato.domain.eye import Eye
from kerato.geometry import Cornea
from kerato.geometry.zones import ZONE_RADIUS_MM
from kerato.reports.eye.maps import Grid, value_at
from kerato.reports.eye.scales import SCALES
from kerato.reports.theme import FONT_FAMILIES, INK
from kerato.reports.wording import measure

# By default Plotly offers a button that uploads the figure, which here is a patient's eye.
CONFIG = {"showSendToCloud": False, "displaylogo": False, "displayModeBar": False, "scrollZoom": False}

_RINGS, _SPOKES = 21, 60
_PIN_HEIGHT_MM = 1.3
_DEVIATION_COLOUR = "#a3135f"
_LIGHT = {"ambient": 0.8, "diffuse": 0.35, "specular": 0.12, "roughness": 0.5}

Trace = dict[str, Any]


def cornea_figure(cornea: Cornea, maps: Mapping[str, Grid], eye: Eye) -> dict[str, Any]:
    """The front surface coloured by axial curvature over the back surface, with the axis and thinnest deviation."""
    radius, angle = np.meshgrid(
        np.linspace(0, ZONE_RADIUS_MM, _RINGS), np.linspace(0, 2 * np.pi, _SPOKES + 1), indexing="ij"
    )
    x, y = radius * np.cos(angle), radius * np.sin(angle)
    front = np.stack([x, y, cornea.front.height(x, y)], axis=-1)
    traces = [_front(front, value_at(maps["axial_front_d"], x, y))]
    if cornea.back is not None:
        back = np.stack([x, y, cornea.back.height(x, y)], axis=-1)
        traces += [
            _sheet(back) | {"name": "Back surface", "color": "#c3d0da", "hoverinfo": "skip"},
            _sheet(np.stack([front[-1], back[-1]])) | {"name": "Rim", "color": "#a9bac7", "hoverinfo": "skip"},
        ]
    traces += _landmarks(cornea)
    traces.append(_compass(eye))
    return {"data": traces, "layout": _layout(), "config": CONFIG}


def _coordinates(points: Grid | Sequence[Any]) -> Trace:
    x, y, z = np.nan_to_num(np.asarray(points, dtype=float)).reshape(-1, 3).round(3).T
    return {"x": x.tolist(), "y": y.tolist(), "z": (-z).tolist()}


def _sheet(points: Grid) -> Trace:
    """A grid of points as triangles. What was not measured stays a hole."""
    index = np.arange(points[..., 0].size).reshape(points.shape[:2])
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    i, j, k = triangles[np.isfinite(points[..., 2].ravel())[triangles].all(axis=1)].T.tolist()
    return {"type": "mesh3d", **_coordinates(points), "i": i, "j": j, "k": k, "lighting": _LIGHT}


def _front(points: Grid, power_d: Grid) -> Trace:
    scale = SCALES["axial_front_d"]
    points = np.where(np.isfinite(power_d)[..., None], points, np.nan)
    return _sheet(points) | {
        "name": "Front surface",
        "intensity": np.nan_to_num(power_d, nan=scale.normal).ravel().round(1).tolist(),
        "colorscale": list(zip(np.linspace(0, 1, len(scale.colours)).tolist(), scale.colours, strict=True)),
        "cmin": float(scale.middles[0]),
        "cmax": float(scale.middles[-1]),
        "showscale": False,
        "hovertemplate": "%{intensity:.1f} D at x %{x:.1f}, y %{y:.1f} mm<extra></extra>",
    }


def _landmarks(cornea: Cornea) -> Iterator[Trace]:
    """The deviation lies inside the tissue, so it is repeated above the cornea, as on a technical drawing."""
    vertex = np.array(cornea.axis.front)
    outward = vertex - cornea.axis.back
    outward /= np.linalg.norm(outward)
    yield _line("Axis", [vertex - 2 * outward, vertex + (_PIN_HEIGHT_MM + 0.4) * outward], INK, ["", "Axis"])
    if cornea.thinnest is None:
        return
    front, back = np.array(cornea.thinnest.front), np.array(cornea.thinnest.back)
    foot = np.array(cornea.axis.foot(cornea.thinnest.back))
    lift = vertex + _PIN_HEIGHT_MM * outward - foot
    deviation = measure(float(np.linalg.norm(back - foot)), "thinnest_deviation_back_mm")
    thinnest = _line("Thinnest point", [front, back], INK, ["", ""])
    yield thinnest | {
        "mode": "lines+markers",
        "marker": {"size": 5, "color": "#fff", "line": {"color": INK, "width": 2}},
    }
    label = _line(
        "Thinnest deviation", [foot, back, back + lift, foot + lift], _DEVIATION_COLOUR, ["", "", deviation, ""]
    )
    yield label | {"textposition": "middle right" if back[0] >= foot[0] else "middle left"}


def _line(name: str, points: Sequence[Any], colour: str, text: list[str]) -> Trace:
    return {
        "type": "scatter3d",
        "name": name,
        **_coordinates(points),
        "mode": "lines+text",
        "line": {"color": colour, "width": 4},
        "text": text,
        "textfont": {"color": colour, "size": 14},
        "hoverinfo": "skip",
    }


def _compass(eye: Eye) -> Trace:
    reach, depth = ZONE_RADIUS_MM + 0.7, 1.5
    temporal = reach * eye.temporal_sign
    places = [(temporal, 0, depth), (-temporal, 0, depth), (0, -reach, depth - 0.5)]
    return _line("Sides", places, INK, ["T", "N", "I"]) | {
        "mode": "text",
        "textposition": "middle center",
    }


def _layout() -> dict[str, Any]:
    across = {"visible": False, "range": [-5.5, 5.5]}
    return {
        "margin": dict.fromkeys("lrtb", 0),
        "showlegend": False,
        "paper_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": f"{FONT_FAMILIES[0]}, sans-serif"},
        "scene": {
            "xaxis": across,
            "yaxis": across,
            "zaxis": {"visible": False, "range": [-3, 2.5]},
            # The ranges' own proportions, so that a millimetre is as long on every axis.
            "aspectmode": "manual",
            "aspectratio": {"x": 2, "y": 2, "z": 1},
            "camera": {"eye": {"x": 0.2, "y": -1.6, "z": 0.85}, "center": {"x": 0, "y": 0, "z": -0.2}},
        },
    }
