"""A swept Gram matrix, on which a neighbouring subset is scored in constant time.

Only the rows of the k swept columns, the diagonal and the target's row are kept, so a move costs
k times n. Flipping column j, in or out, lowers the share by `target[j] ** 2 / diagonal[j]`.
The Gram matrix loses digits on nearly dependent columns, so these figures only steer a descent.
"""

from typing import NamedTuple

import numpy as np

from varsel_cli.model.arrays import Floats, Ints
from varsel_cli.model.jit import inner
from varsel_cli.model.least_squares import dot, subtract_multiple
from varsel_cli.model.problem import Problem

MIN_PIVOT = 1e-13
_CACHED_GRAM_CELLS = 1 << 23


class Sweep(NamedTuple):
    factor: Floats
    gram_rows: Floats
    gram_row_owners: Ints
    start: Floats
    table: Floats
    diagonal: Floats
    target: Floats
    row: Floats
    block: Floats
    members: Ints
    slots: Ints
    count: Ints

    @classmethod
    def of(cls, problem: Problem, most_columns: int) -> "Sweep":
        factor, gram = problem.factor, problem.gram
        width = len(factor)
        if len(gram):
            owners, start = np.arange(width), np.array([gram.diagonal(), gram[-1]])
        else:
            gram = np.empty((min(width, _CACHED_GRAM_CELLS // width), width))
            owners = np.full(len(gram), -1)
            start = np.array([np.einsum("ij,ij->i", factor, factor), factor @ factor[-1]])
        table = np.empty((most_columns, width))
        block = np.empty((problem.widths.max() + 1,) * 2)
        diagonal, target, row = np.empty((3, width))
        members, slots, count = np.empty((3, width), dtype=np.int64)
        return cls(factor, gram, owners, start, table, diagonal, target, row, block, members, slots, count)


@inner
def reset(sweep: Sweep) -> None:
    sweep.count[0] = 0
    for j in range(len(sweep.row)):
        sweep.diagonal[j], sweep.target[j], sweep.slots[j] = sweep.start[0, j], sweep.start[1, j], -1


@inner
def _place_of_gram_row(sweep: Sweep, column: int) -> int:
    """A wide problem computes its Gram rows as they are needed, and keeps the recent ones."""
    place = column % len(sweep.gram_rows)
    row, factor = sweep.gram_rows[place], sweep.factor
    if sweep.gram_row_owners[place] != column:
        sweep.gram_row_owners[place] = column
        for j in range(len(row)):
            row[j] = dot(factor[column], factor[j], factor.shape[1])
    return place


@inner
def load_row(sweep: Sweep, column: int) -> None:
    """Put a column's row of the swept matrix in `sweep.row`."""
    row, table, members = sweep.row, sweep.table, sweep.members
    swept = sweep.slots[column] >= 0
    source = table[sweep.slots[column]] if swept else sweep.gram_rows[_place_of_gram_row(sweep, column)]
    for j in range(len(row)):
        row[j] = source[j]
    if not swept:
        for slot in range(sweep.count[0]):
            subtract_multiple(row, source[members[slot]], table[slot], len(row))
        for slot in range(sweep.count[0]):
            row[members[slot]] = table[slot, column]


@inner
def flip(sweep: Sweep, column: int) -> None:
    """Sweep a column in or out."""
    load_row(sweep, column)
    row, table, slot = sweep.row, sweep.table, sweep.slots[column]
    reciprocal = 1 / sweep.diagonal[column]
    signed = abs(reciprocal)
    count = sweep.count[0]
    if slot >= 0:
        count -= 1
        last = sweep.members[count]
        for j in range(len(row)):
            table[slot, j] = table[count, j]
        sweep.members[slot], sweep.slots[last] = last, slot
        sweep.slots[column] = -1
    for other in range(count):
        entry = table[other, column]
        subtract_multiple(table[other], entry * reciprocal, row, len(row))
        table[other, column] = entry * signed
    toward_target = sweep.target[column]
    subtract_multiple(sweep.target, toward_target * reciprocal, row, len(row))
    for j in range(len(row)):
        sweep.diagonal[j] -= row[j] * row[j] * reciprocal
    sweep.diagonal[column], sweep.target[column] = -reciprocal, toward_target * signed
    if slot < 0:
        for j in range(len(row)):
            table[count, j] = row[j] * reciprocal
        table[count, column] = -reciprocal
        sweep.members[count], sweep.slots[column] = column, count
        count += 1
    sweep.count[0] = count


@inner
def gain_of_group(sweep: Sweep, first: int, end: int, chosen: bool) -> float:
    """How far the share falls if the columns `first:end` all leave (when `chosen`) or all enter."""
    block, table, width = sweep.block, sweep.table, end - first
    for a in range(width):
        slot = sweep.slots[first + a]
        gram = sweep.gram_rows[_place_of_gram_row(sweep, first + a)]
        for b in range(a, width):
            if chosen:
                # A dependent column of a chosen group was never swept.
                block[a, b] = table[slot, first + b] if slot >= 0 else 0.0
            else:
                block[a, b] = gram[first + b]
                for other in range(sweep.count[0]):
                    block[a, b] -= gram[sweep.members[other]] * table[other, first + b]
        block[a, width] = sweep.target[first + a]
    gain = 0.0
    for a in range(width):
        pivot = block[a, a]
        if sweep.slots[first + a] >= 0 or (not chosen and pivot > MIN_PIVOT):
            gain += block[a, width] * block[a, width] / pivot
            for b in range(a + 1, width):
                subtract_multiple(block[b, b:], block[a, b] / pivot, block[a, b:], width + 1 - b)
    return gain
