"""Finding a node's best split, without sorting: each column is ranked once, and tied values share a rank.

A cut's gain is (left of the second class x size - left x all of the second class)^2 / (left x right), which is
size / 2 times the fall in Gini impurity. Indices are unsigned so that Numba does not test them for counting backwards.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from kerato.stats.forest.compiler import helper, lowest_bit
from kerato.stats.forest.lanes import WIDTH, lane, load, spread, where_less

ONE, SIX, LAST_BIT, HALF = (np.uint64(number) for number in (1, 6, 63, 32))
LOW_HALF = 0xFFFFFFFF
SMALL_NODE = 256  # up to this weight, sums in float32 are exact
TIE = 1 + 1e-6  # the first of equally good splits wins, whatever the rounding


class Sample(NamedTuple):
    x: np.ndarray  # rows by columns
    ranks: np.ndarray  # columns by rows
    ranks_by_row: np.ndarray  # the same, rows by columns, in which a small node misses the cache less
    y: np.ndarray  # class numbers
    groups: np.ndarray  # numbered from 0; the bootstrap draws whole groups


class Scratch(NamedTuple):
    state: np.ndarray  # of the random stream
    draws: np.ndarray  # by group, how often the bootstrap drew it
    spans: np.ndarray  # by node of the tree, where its rows start and end
    postponed: np.ndarray  # a stack of large nodes' children
    columns: np.ndarray
    rows: np.ndarray  # in-bag rows, each node's together; then the out-of-bag rows
    weights: np.ndarray  # by row. With two classes, the upper half holds the second class's weight
    cells: np.ndarray  # by rank, and by class too if there are more than two
    words: np.ndarray  # the bit set of ranks
    summary: np.ndarray  # the bit set of words in use
    total: np.ndarray  # the node's weight by class
    below: np.ndarray  # the same, left of the cut
    block: np.ndarray  # a small node's ranks in the columns being tried
    terms: np.ndarray  # for each of its rows, the weight and the excess of the second class
    pivots: np.ndarray  # the places of its rows of the rarer class
    offsets: np.ndarray  # by column, for permuting
    seen: np.ndarray  # by column, the last row whose path it changed


@helper
def draw(state: np.ndarray, bound: int) -> int:
    """A random integer below `bound`, from SplitMix64."""
    state[0] += uint64(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return np.int64(((z >> HALF) * uint64(bound)) >> HALF)  # type: ignore[return-value]


@helper
def best_split(data: Sample, s: Scratch, start: int, end: int, size: int, tries: int) -> tuple[int, int, float]:
    """The column, highest rank on the left, and gain. Column -1 means that the rows are all alike.

    It tries `tries` random columns, and more while none of them varies.
    """
    perfect = float(size) ** 2 / 2
    for count in s.total:
        perfect -= float(count) ** 2 / 2
    pivots = _prepare_small(data, s, start, end, size) if s.total.size == 2 and size <= SMALL_NODE else 0
    # Side by side costs rows x pivots for up to WIDTH columns; one by one costs a few times rows for each.
    together = 0 < pivots <= 3 * min(tries, WIDTH)
    best, chosen, cut, tried = -1.0, -1, -1, 0
    while tried < s.columns.size and (tried < tries or chosen < 0) and best < perfect:
        width = max(1, min(tries - tried, WIDTH)) if together else 1
        for place in range(uint64(tried), uint64(tried + width)):
            other = place + uint64(draw(s.state, s.columns.size - np.int64(place)))
            s.columns[place], s.columns[other] = s.columns[other], s.columns[place]
        if together:
            gains, cuts = _scan_together(data, s, start, end, size, pivots, s.columns[tried : tried + width])
            for index in range(width):
                if lane(gains, index) > best:
                    best, chosen = TIE * lane(gains, index), s.columns[tried + index]
                    cut = int(lane(cuts, index))
        else:
            best, level = _scan(data, s, s.columns[tried], start, end, size, best)
            if level >= 0:
                chosen, cut = s.columns[tried], level
        tried += width
    return chosen, cut, best


@helper
def _scan(data: Sample, s: Scratch, column: int, start: int, end: int, size: int, best: float) -> tuple:
    """The gain and rank of one column's best cut if it beats `best`, and otherwise rank -1.

    The rows' weights drop into a cell for each rank, a bit set marks those ranks, and the set bits are walked in order.
    """
    if 16 * (end - start) < data.y.size:
        _drop(s, data.ranks_by_row[:, column], data.y, start, end)
    else:
        _drop(s, data.ranks[column], data.y, start, end)
    classes = uint64(s.total.size)
    left, cut, positives = 0, -1, s.total[1]
    for kind in range(classes):
        s.below[kind] = 0
    for block in range(uint64(s.summary.size)):
        used, s.summary[block] = s.summary[block], 0
        while used:
            index = (block << SIX) + lowest_bit(used)
            used &= used - ONE
            word, s.words[index] = s.words[index], 0
            while word:
                level = (index << SIX) + lowest_bit(word)
                word &= word - ONE
                if classes == 2:
                    left += s.cells[level]
                    s.cells[level] = 0
                    count = left & LOW_HALF
                    above, under = float((left >> 32) * size - count * positives) ** 2, float(count * (size - count))
                else:
                    for kind in range(classes):
                        left += s.cells[level * classes + kind]
                        s.below[kind] += s.cells[level * classes + kind]
                        s.cells[level * classes + kind] = 0
                    above, under = 0.0, float(left * (size - left))
                    for kind in range(classes):
                        above += float(s.below[kind] * size - left * s.total[kind]) ** 2 / 2
                if above > best * under:
                    best, cut = TIE * above / under, np.int64(level)  # type: ignore[assignment]
    return best, cut


@helper
def _drop(s: Scratch, rank: np.ndarray, y: np.ndarray, start: int, end: int) -> None:
    classes = uint64(s.total.size)
    for place in range(uint64(start), uint64(end)):
        row = s.rows[place]
        level = uint64(rank[row])
        s.cells[level if classes == 2 else level * classes + y[row]] += s.weights[row]
        s.words[level >> SIX] |= ONE << (level & LAST_BIT)
        s.summary[level >> (SIX + SIX)] |= ONE << ((level >> SIX) & LAST_BIT)


@helper
def _prepare_small(data: Sample, s: Scratch, start: int, end: int, size: int) -> int:
    """Fill in `terms` and `pivots`, and count the pivots."""
    pivots, rarer = 0, s.total[1] < s.total[0]
    for place in range(uint64(end - start)):
        row = s.rows[uint64(start) + place]
        weight = s.weights[row] & LOW_HALF
        s.terms[place, 0], s.terms[place, 1] = weight, weight * (data.y[row] * size - s.total[1])
        s.pivots[pivots] = place
        pivots += data.y[row] == rarer
    return pivots


@helper
def _scan_together(
    data: Sample, s: Scratch, start: int, end: int, size: int, pivots: int, columns: np.ndarray
) -> tuple[Any, Any]:
    """The best gain and cut of several columns at once, a lane each.

    No best cut lies inside a run of one class, so it tries only the two cuts beside each row of the rarer class.
    """
    for index in range(uint64(columns.size)):
        rank = data.ranks_by_row[:, uint64(columns[index])]
        for place in range(uint64(end - start)):
            s.block[place, index] = rank[s.rows[uint64(start) + place]]
    gains, cuts, one = spread(-1), spread(0), spread(1)
    for pivot in range(uint64(pivots)):
        level = load(s.block, s.pivots[pivot])
        below = below_excess = above = above_excess = spread(0)
        for place in range(uint64(end - start)):
            own, weight, excess = load(s.block, place), spread(s.terms[place, 0]), spread(s.terms[place, 1])
            below = where_less(own, level, below + weight, below)
            below_excess = where_less(own, level, below_excess + excess, below_excess)
            above = where_less(level, own, above + weight, above)
            above_excess = where_less(level, own, above_excess + excess, above_excess)
        for side, excess, cut in ((below, below_excess, level - one), (above, above_excess, level)):
            gain = excess * excess / (side * (spread(size) - side))  # NaN where the side is empty
            gains, cuts = where_less(gains, gain, gain, gains), where_less(gains, gain, cut, cuts)
    return gains, cuts
