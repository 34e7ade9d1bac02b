"""The arrays that the compiled loops read, and those that they work in. The loops allocate nothing themselves."""

from typing import NamedTuple, Self

import numpy as np

from kerato.stats.forest.lanes import WIDTH

SMALL_NODE = 512  # the most weight that is tried in lanes; their float32 sums are exact well beyond it
_WALKS_AT_ONCE = 512
_VALUES_AT_ONCE = 200_000  # bounds the memory that ranking takes


class Sample(NamedTuple):
    rows: int
    columns: int
    classes: int
    groups: int
    x: np.ndarray  # rows by columns
    ranks: np.ndarray  # column after column; then again row after row, where a small node misses the cache less
    y: np.ndarray  # class numbers
    group: np.ndarray  # by row, numbered from 0; the bootstrap draws whole groups

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> Self:
        x = np.require(x, np.float64, ["C", "W"])
        group = np.arange(len(x)) if groups is None else np.unique(groups, return_inverse=True)[1]
        counts = len(x), x.shape[1], max(int(y.max()) + 1, 2), int(group.max()) + 1
        return cls(*counts, x, _ranks(x), y.astype(np.int32), group.astype(np.int32))


def _ranks(x: np.ndarray) -> np.ndarray:
    rows, columns = x.shape
    ranks = np.zeros((2, x.size), np.uint16 if rows <= 2**16 else np.int32)  # so that more stay in the cache
    by_column, step = ranks[0].reshape(columns, rows), max(8, _VALUES_AT_ONCE // rows)
    for start in range(0, columns, step):
        values = x[:, start : start + step].T.copy()
        order = values.argsort(axis=1)
        ordered = np.take_along_axis(values, order, axis=1)
        rises = np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=1, dtype=ranks.dtype)
        np.put_along_axis(by_column[start : start + step], order[:, 1:], rises, axis=1)
    ranks[1].reshape(x.shape)[:] = by_column.T
    return ranks


class Scratch(NamedTuple):
    """For one tree at a time."""

    word_count: int
    state: np.ndarray  # of the random stream
    draws: np.ndarray  # by group, how often the bootstrap drew it
    weights: np.ndarray  # by row. With two classes, the upper half holds the second class's weight
    rows: np.ndarray  # the rows in the bag, each node's together and in order
    starts: np.ndarray  # by node, where its rows start
    counts: np.ndarray  # by node, how many it has
    postponed: np.ndarray  # a stack of large nodes' children
    columns: np.ndarray
    total: np.ndarray  # the node's weight by class
    own_weights: np.ndarray  # of the node's rows
    own_ranks: np.ndarray  # of the node's rows, in one column
    pivots: np.ndarray  # their places among the node's rows
    levels: np.ndarray  # the pivots' ranks in that column
    words: np.ndarray  # the levels as a bit set
    before: np.ndarray  # by word, the number of cells before it
    cells: np.ndarray  # the weight below the first level, at it, below the next, ...; by class if there are over two
    below: np.ndarray  # by class, the weight left of a cut
    block: np.ndarray  # a small node's ranks, WIDTH columns to a row
    terms: np.ndarray  # for each of its rows, the weight and then the excess of the second class
    offsets: np.ndarray  # by column, for permuting
    seen: np.ndarray  # by column, the last row whose path it changed
    hits: np.ndarray  # by row out of the bag, its own class's share in its leaf

    @classmethod
    def of(cls, data: Sample) -> Self:
        words = int(data.ranks.max()) // 64 + 1
        return cls(
            word_count=words,
            state=np.zeros(1, np.uint64),
            draws=np.zeros(data.groups, np.int64),
            weights=np.zeros(data.rows, np.int64),
            rows=np.zeros(data.rows, np.int32),
            starts=np.zeros(2 * data.rows, np.int64),
            counts=np.zeros(2 * data.rows, np.int64),
            postponed=np.zeros(data.rows, np.int64),
            columns=np.arange(data.columns, dtype=np.int64),
            total=np.zeros(data.classes, np.int64),
            own_weights=np.zeros(data.rows, np.int64),
            own_ranks=np.zeros(data.rows, np.int32),
            pivots=np.zeros(data.rows, np.int32),
            levels=np.zeros(data.rows, np.int32),
            words=np.zeros(words, np.int64),
            before=np.zeros(words, np.int64),
            cells=np.zeros((2 * data.rows + 1) * data.classes, np.int64),
            below=np.zeros(data.classes, np.int64),
            block=np.zeros(SMALL_NODE * WIDTH, np.int32),
            terms=np.zeros(2 * SMALL_NODE, np.float32),
            offsets=np.zeros(data.columns, np.int64),
            seen=np.zeros(data.columns, np.int64),
            hits=np.zeros(data.rows),
        )


class Walks(NamedTuple):
    """Rows on their way down a tree. Each may have another value in place of its own in one column."""

    room: int
    width: int
    x: np.ndarray
    row: np.ndarray
    node: np.ndarray
    swapped: np.ndarray  # that column
    value: np.ndarray
    going: np.ndarray  # the walks that have not reached a leaf

    @classmethod
    def of(cls, x: np.ndarray) -> Self:
        room = _WALKS_AT_ONCE + x.shape[1]  # one row can start a walk for each column
        row, node, swapped, going = np.zeros((4, room), np.int64)
        return cls(room, x.shape[1], np.require(x, np.float64, ["C", "W"]), row, node, swapped, np.zeros(room), going)
