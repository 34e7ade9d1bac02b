"""A table with a column for each eye, read as if each eye had a row of its own."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kerato.domain.catalogue.headers import recognise
from kerato.domain.catalogue.sides import BOTH, Sided, paired, split_side
from kerato.domain.eye import Eye
from kerato.readers.tables.cells import Distinct
from kerato.readers.tables.grid import Grid
from kerato.readers.tables.layout import IGNORE, OTHER, Targets

Pair = list[int | None]  # the positions of the right eye's column and the left's


def unfold(grid: Grid, targets: Targets) -> tuple[Grid, Targets]:
    """Each pair becomes one column, in the place of its first, and `eye` is added. Other tables stay as they are."""
    if not (sides := _sides(grid.headers, targets)):
        return grid, targets
    pairs = _pairs(sides)
    headers = ["" if position in sides else header for position, header in enumerate(grid.headers)]
    for position in pairs:
        own = split_side(grid.headers[position])
        headers[position] = own.stem if own else grid.headers[position]
    eye_position = len(headers)

    def sources(position: int) -> Pair:
        return pairs.get(position) or ([None, None] if position in sides else [position, position])

    def load(positions: Sequence[int], as_text: Collection[int]) -> pd.DataFrame:
        wanted = [position for position in positions if position != eye_position]
        texts = {at for position in wanted if position in as_text for at in sources(position) if at is not None}
        cells = grid.load(sorted({*wanted, *sides}), texts)
        rows, slid = cells.index.to_numpy(), cells.index.isin([fault.row for fault in grid.faults])
        seen = [_any_filled(cells, [at for at, sided in sides.items() if sided.side == eye]) for eye in Eye]
        halves = []
        for half, eye in enumerate(Eye):
            own = {position: cells.get(sources(position)[half], np.nan) for position in wanted}
            frame = pd.DataFrame({**own, eye_position: eye.value}, index=cells.index).set_axis(2 * rows + half)
            # An eye with no cell of its own was not examined. Every row still gives an eye, so that none vanishes.
            halves.append(frame[seen[half] | ~seen[1 - half] | slid])
        return pd.concat(halves).sort_index()

    sample = [
        [*("" if (at := sources(position)[half]) is None else row[at] for position in range(eye_position)), eye.value]
        for row in grid.sample
        for half, eye in enumerate(Eye)
    ]
    unfolded = replace(
        grid,
        headers=(*headers, "eye"),
        sample=sample,
        load=load,
        faults=tuple(replace(fault, row=2 * fault.row + half) for fault in grid.faults for half in (0, 1)),
        by_eye={at: tuple("" if own is None else grid.headers[own] for own in pair) for at, pair in pairs.items()},
    )
    kept = {position: target for position, target in targets.items() if position not in sides}
    for position, pair in pairs.items():
        for at in pair:
            if at is not None and at in targets:
                kept[position] = (sides[at].stem, targets[at][1])
    return unfolded, kept


def _sides(headers: Sequence[str], targets: Targets) -> dict[int, Sided]:
    """Each eye's columns. There are none where a column says which eye a row is about."""
    meanings = [targets[position][0] if position in targets else header for position, header in enumerate(headers)]
    if any(match and match.name == "eye" for match in map(recognise, meanings)):
        return {}
    found, renamed = {}, set()
    for position, meaning in enumerate(meanings):
        if sided := split_side(meaning, both=position in targets):
            found[position] = sided
        elif meaning.casefold() != IGNORE and (own := split_side(headers[position])):
            found[position] = Sided(own.side, meaning)
            renamed.add(position)
    twins = paired(found)
    # "Kmax OD=kmax_d" without its fellow picks one eye of each row, and "Kmax OD=other" keeps the row whole.
    if any(twins.get(position) not in targets or meanings[position].casefold() == OTHER for position in renamed):
        return {}
    if not any(found[position].known or position in targets for position in twins):
        return {}
    return {at: sided for at, sided in found.items() if at in twins or at in targets or sided.known}


def _pairs(sides: Mapping[int, Sided]) -> dict[int, Pair]:
    twins = paired(sides)
    pairs: dict[int, Pair] = {}
    for position, sided in sides.items():
        fellow = position if sided.side == BOTH else twins.get(position)
        if fellow not in pairs:
            pairs[position] = [position, fellow] if sided.side == Eye.OD else [fellow, position]
    return pairs


def _any_filled(cells: pd.DataFrame, positions: Sequence[int]) -> np.ndarray:
    filled = np.zeros(len(cells), bool)
    for position in positions:
        column = cells[position]
        filled |= column.notna().to_numpy() if column.dtype.kind == "f" else Distinct(column).filled
    return filled
