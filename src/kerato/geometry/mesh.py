"""The solid as a watertight triangle mesh, in mm."""

from typing import TYPE_CHECKING

import numpy as np

from kerato.geometry.cornea import Cornea
from kerato.geometry.solid import Solid
from kerato.geometry.zones import ZONE_RADIUS_MM, circle

if TYPE_CHECKING:
    from trimesh import Trimesh

_RINGS = 40
_SPOKES = 180


def solid_mesh(cornea: Cornea, radius_mm: float = ZONE_RADIUS_MM) -> "Trimesh":
    """In the solid's frame, with z turned toward the viewer so that the eye is not shown as its mirror image."""
    from trimesh import Trimesh

    radii, unit = np.linspace(0, Solid(cornea, radius_mm).radius_mm, _RINGS + 1)[1:], circle(1.0, _SPOKES)
    x, y = np.append(0, np.outer(radii, unit.x)), np.append(0, np.outer(radii, unit.y))
    vertices = np.vstack([np.column_stack([x, y, -cornea.depth_mm(side, x, y)]) for side in ("front", "back")])

    # One tube of rings runs from the front's centre out to the rim, and back in to the back's centre.
    rings = np.vstack([np.zeros(_SPOKES, int), 1 + np.arange(_RINGS * _SPOKES).reshape(_RINGS, _SPOKES)])
    tube = np.vstack([rings, rings[::-1] + x.size])
    turned = np.roll(tube, -1, axis=1)
    outer = np.stack([tube[:-2], tube[1:-1], turned[1:-1]], axis=-1)
    inner = np.stack([tube[1:-1], turned[2:], turned[1:-1]], axis=-1)
    return Trimesh(vertices, np.vstack([outer.reshape(-1, 3), inner.reshape(-1, 3)]), process=False)
