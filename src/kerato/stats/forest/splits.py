"""Finding a node's best split, without sorting: each column is ranked once, and tied values share a rank.

No best cut lies inside a run of one class. So only the two cuts beside each *pivot* are tried, a pivot being a row that
is not of the node's commonest class. Most of a tree's work is in nodes that have few.

A cut's gain is (left of the second class x size - left x all of the second class)^2 / (left x right), which is
size / 2 times the fall in Gini impurity.
"""

from typing import Any, NamedTuple

import numpy as np

from kerato.stats.forest.compiler import count_bits, helper, seldom
from kerato.stats.forest.draws import draw
from kerato.stats.forest.lanes import WIDTH, lane, load, spread, where_less
from kerato.stats.forest.work import SMALL_NODE, Sample, Scratch

LOW_HALF = 0xFFFFFFFF
TIE = 1 + 1e-6  # the first of equally good splits wins, whatever the rounding


class Node(NamedTuple):
    start: int  # in `Scratch.rows`
    rows: int
    size: int  # their weight
    pivots: int


@helper
def gather(data: Sample, s: Scratch, node: Node, column: int, into: np.ndarray, first: int, step: int) -> None:
    """Copy the node's ranks to every `step`-th place. So short a loop waits for many cache misses at once."""
    by_row = 8 * node.rows < data.rows
    origin, stride = (data.rows * data.columns + column, data.columns) if by_row else (column * data.rows, 1)
    for place in range(node.rows):
        into[first + place * step] = data.ranks[origin + s.rows[node.start + place] * stride]


@helper
def best_split(data: Sample, s: Scratch, node: Node, tries: int) -> tuple[int, int, float]:
    """The column, highest rank on the left, and gain. Column -1 means that the rows are all alike.

    It tries `tries` random columns, and more while none of them varies.
    """
    perfect = float(node.size) ** 2 / 2
    for kind in range(data.classes):
        perfect -= float(s.total[kind]) ** 2 / 2
    # Side by side costs rows x pivots for up to WIDTH columns; one by one costs this.
    cost = min(tries, WIDTH) * (2 * node.rows + 32 + s.word_count // 4)
    together = data.classes == 2 and node.size <= SMALL_NODE and node.rows * node.pivots <= cost
    into, step = (s.block, WIDTH) if together else (s.own_ranks, 1)
    best, chosen, cut, tried = -1.0, -1, -1, 0
    while tried < data.columns and (tried < tries or chosen < 0) and best < perfect:
        width = max(1, min(tries - tried, step))
        for place in range(tried, tried + width):
            other = place + draw(s, data.columns - place)
            s.columns[place], s.columns[other] = s.columns[other], s.columns[place]
            gather(data, s, node, s.columns[place], into, place - tried, step)
        if together:
            gains, cuts = _scan_together(s, node)
            for index in range(width):
                if lane(gains, index) > best:
                    best, chosen, cut = TIE * lane(gains, index), s.columns[tried + index], int(lane(cuts, index))
        else:
            best, level = _scan(data, s, node, best)
            if level >= 0:
                chosen, cut = s.columns[tried], level
        tried += width
    return chosen, cut, best


@helper
def _scan(data: Sample, s: Scratch, node: Node, best: float) -> tuple[float, int]:
    """The gain and rank of one column's best cut if it beats `best`, and otherwise rank -1.

    Each row's weight drops into the cell that its place among the pivots gives it. That takes no branch on the data,
    and wrongly predicted branches would cost more than all the rest.
    """
    for pivot in range(node.pivots):
        s.levels[pivot] = level = s.own_ranks[s.pivots[pivot]]
        s.words[level >> 6] |= 1 << (level & 63)
    by_bits = node.rows * node.pivots > 2 * s.word_count  # or else counting the words costs more than comparing
    cells = 0 if by_bits else 2 * node.pivots
    for word in range(s.word_count if by_bits else 0):
        s.before[word] = cells
        cells += 2 * count_bits(s.words[word])
    if by_bits and data.classes == 2:
        for place in range(node.rows):
            s.cells[_cell(s, node, s.own_ranks[place], by_bits)] += s.own_weights[place]
    else:
        for place in range(node.rows):
            cell, kind = _cell(s, node, s.own_ranks[place], by_bits), data.y[s.rows[node.start + place]]
            s.cells[cell if data.classes == 2 else cell * data.classes + kind] += s.own_weights[place]
    best, last = _best_cell(data, s, cells + 1, node.size, best)
    cut = -1
    for pivot in range(node.pivots if last >= 0 else 0):
        if _cell(s, node, s.levels[pivot], by_bits) == last | 1:
            cut = s.levels[pivot] - 1 + (last & 1)
    for pivot in range(node.pivots):
        s.words[s.levels[pivot] >> 6] = 0
    return best, cut


@helper
def _cell(s: Scratch, node: Node, rank: int, by_bits: bool) -> int:
    """Twice the number of levels below `rank`, and one more if it is a level itself."""
    if by_bits:
        up_to = s.words[rank >> 6] << (~rank & 63)
        return s.before[rank >> 6] + 2 * count_bits(up_to) + (up_to >> 63)
    below, same = 0, False
    for pivot in range(node.pivots):
        below += s.levels[pivot] < rank
        same |= s.levels[pivot] == rank
    return 2 * below + same


@helper
def _best_cell(data: Sample, s: Scratch, cells: int, size: int, best: float) -> tuple[float, int]:
    """Empty the cells. Gives the gain and the last cell on the left of a cut that beats `best`, or else cell -1."""
    classes, left, last, positives = data.classes, 0, -1, s.total[1]
    for kind in range(classes if classes > 2 else 0):
        s.below[kind] = 0
    for cell in range(cells):
        if classes == 2:
            left += s.cells[cell]
            s.cells[cell] = 0
            count = left & LOW_HALF
            above, under = float((left >> 32) * size - count * positives) ** 2, float(count * (size - count))
        else:
            for kind in range(classes):
                left += s.cells[cell * classes + kind]
                s.below[kind] += s.cells[cell * classes + kind]
                s.cells[cell * classes + kind] = 0
            above, under = 0.0, float(left * (size - left))
            for kind in range(classes):
                above += float(s.below[kind] * size - left * s.total[kind]) ** 2 / 2
        if seldom(above > best * under):
            best, last = TIE * above / under, cell
    return best, last


@helper
def _scan_together(s: Scratch, node: Node) -> tuple[Any, Any]:
    """The best gain and cut of each column of the block, a lane each."""
    for place in range(node.rows):
        count, positives = s.own_weights[place] & LOW_HALF, s.own_weights[place] >> 32
        s.terms[2 * place], s.terms[2 * place + 1] = count, positives * node.size - count * s.total[1]
    gains, cuts, one = spread(-1), spread(0), spread(1)
    for pivot in range(node.pivots):
        level = load(s.block, s.pivots[pivot])
        below = below_excess = above = above_excess = spread(0)
        for place in range(node.rows):
            own, weight, excess = load(s.block, place), spread(s.terms[2 * place]), spread(s.terms[2 * place + 1])
            below = where_less(own, level, below + weight, below)
            below_excess = where_less(own, level, below_excess + excess, below_excess)
            above = where_less(level, own, above + weight, above)
            above_excess = where_less(level, own, above_excess + excess, above_excess)
        for side, excess, cut in ((below, below_excess, level - one), (above, above_excess, level)):
            gain = excess * excess / (side * (spread(node.size) - side))  # NaN where the side is empty
            gains, cuts = where_less(gains, gain, gain, gains), where_less(gains, gain, cut, cuts)
    return gains, cuts
