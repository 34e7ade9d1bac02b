"""Surfaces, maps, measures and the solid: one code path for every device."""

from kerato.geometry.cornea import Cornea, Segment, rebuild
from kerato.geometry.maps import MAP_AXIS_MM, corneal_maps
from kerato.geometry.measures import COMPUTED_NAMES, measure
from kerato.geometry.mesh import solid_mesh
from kerato.geometry.surface import Surface

__all__ = [
    "COMPUTED_NAMES",
    "MAP_AXIS_MM",
    "Cornea",
    "Segment",
    "Surface",
    "corneal_maps",
    "measure",
    "rebuild",
    "solid_mesh",
]
