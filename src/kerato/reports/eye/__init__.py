"""One eye drawn: its maps, its 3D cornea, and the reports of `analyze`."""
