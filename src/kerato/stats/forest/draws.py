"""The forest's random numbers. Each tree has a stream of its own, so a batch's size changes nothing."""

import numpy as np
from numba import uint64

from kerato.stats.forest.compiler import helper
from kerato.stats.forest.work import Sample, Scratch


@helper
def draw(s: Scratch, bound: int) -> int:
    """A random integer below `bound`, from SplitMix64."""
    s.state[0] = z = s.state[0] + uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return np.int64(z >> uint64(32)) * bound >> 32  # type: ignore[return-value]


@helper
def bootstrap(data: Sample, s: Scratch, seed: int, in_bag: bool) -> int:
    """Start a tree's stream and weight the rows. Lists the rows in the bag, or those out of it, and counts them."""
    s.state[0], listed = seed, 0
    for group in range(data.groups):
        s.draws[group] = 0
    for _ in range(data.groups):
        s.draws[draw(s, data.groups)] += 1
    for row in range(data.rows):
        weight = s.draws[data.group[row]]
        s.weights[row] = weight + (weight * data.y[row] << 32 if data.classes == 2 else 0)
        s.rows[listed] = row
        listed += (weight > 0) == in_bag
    return listed
