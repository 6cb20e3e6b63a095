"""The compiled descent over one- and two-variable moves on a swept Gram matrix."""

import math

from varsel_cli.model.arrays import Floats, Ints, Masks
from varsel_cli.model.constraints import Constraints
from varsel_cli.model.criteria import Criterion, cost_of, share_to_beat, size_of
from varsel_cli.model.jit import inner, kernel
from varsel_cli.search.sweep import MIN_PIVOT, Sweep, flip, gain_of_group, reset

# Shares below this are rounding noise of the Gram matrix.
RESOLUTION = 1e-12
_WORTHWHILE = 1 - 1e-10


@inner
def _toggle(sweep: Sweep, mask: Masks, starts: Ints, variable: int) -> None:
    mask[variable] = not mask[variable]
    _follow(sweep, starts[variable], starts[variable + 1], mask[variable])


@inner
def _follow(sweep: Sweep, first: int, end: int, chosen: bool) -> None:
    for column in range(first, end):
        if sweep.diagonal[column] > MIN_PIVOT if chosen else sweep.slots[column] >= 0:
            flip(sweep, column)


@inner
def _resolved(share: float) -> float:
    return share if share > RESOLUTION else RESOLUTION


@inner
def _best_flip(
    sweep: Sweep,
    mask: Masks,
    starts: Ints,
    criterion: Criterion,
    limits: Constraints,
    size: tuple[int, int],
    cost: float,
    budget: int,
) -> tuple[int, int]:
    """The variable whose flip costs least, or -1 if none beats `cost`, and the neighbours scored."""
    best, scored, share = -1, 0, sweep.target[-1]
    for variable in range(len(mask)):
        first, width, chosen = starts[variable], limits.widths[variable], mask[variable]
        step = -1 if chosen else 1
        variables, columns = size[0] + step, size[1] + step * width
        if limits.required[variable] or variables > limits.max_variables or columns > limits.max_columns:
            continue
        if scored == budget:
            break
        scored += 1
        pivot, gain = sweep.diagonal[first], 0.0
        if width > 1:
            gain = gain_of_group(sweep, first, first + width, chosen)
        elif sweep.slots[first] >= 0 if chosen else pivot > MIN_PIVOT:
            gain = sweep.target[first] * sweep.target[first] / pivot
        neighbour = cost_of(criterion, _resolved(share - gain), variables, columns)
        if neighbour < cost:
            best, cost = variable, neighbour
    return best, scored


@inner
def _best_partner(sweep: Sweep, leaving: int, open_columns: Floats, end: int, to_beat: float) -> int:
    """The open column before `end` that best takes the place of a swept one, or -1."""
    row, diagonal, target = sweep.table[sweep.slots[leaving]], sweep.diagonal, sweep.target
    reciprocal = 1 / diagonal[leaving]
    slope = target[leaving] * reciprocal
    needed = target[-1] - target[leaving] * slope - to_beat
    # A first pass without branches or divisions vectorises, and nearly always finds nothing.
    hits = 0
    for j in range(end):
        covariance, pivot = target[j] - row[j] * slope, diagonal[j] - row[j] * row[j] * reciprocal
        hits += (covariance * covariance - needed * pivot) * open_columns[j] > 0
    best = -1
    for j in range(end if hits else 0):
        covariance, pivot = target[j] - row[j] * slope, diagonal[j] - row[j] * row[j] * reciprocal
        if open_columns[j] and pivot > MIN_PIVOT and covariance * covariance > needed * pivot:
            best, needed = j, covariance * covariance / pivot
    return best


@inner
def _first_swap(
    sweep: Sweep,
    mask: Masks,
    starts: Ints,
    limits: Constraints,
    open_columns: Floats,
    to_beat: float,
    offset: int,
    budget: int,
) -> tuple[int, int, int]:
    """A variable to drop and a column to add, both single, and the neighbours scored."""
    n, partners, scored = len(mask), 0, 0
    for variable in range(n):
        is_open = not mask[variable] and limits.widths[variable] == 1
        open_columns[starts[variable]] = is_open
        partners += is_open
    for step in range(n):
        variable = step + offset if step + offset < n else step + offset - n
        if sweep.slots[starts[variable]] < 0 or limits.widths[variable] > 1 or limits.required[variable]:
            continue
        end, count = starts[n], partners
        while scored + count > budget:
            end -= 1
            count -= int(open_columns[end])
        scored += count
        partner = _best_partner(sweep, starts[variable], open_columns, end, to_beat)
        if partner >= 0:
            return variable, partner, scored
    return -1, -1, scored


@kernel
def descend(
    mask: Masks,
    pairs: bool,
    budget: int,
    starts: Ints,
    owners: Ints,
    criterion: Criterion,
    limits: Constraints,
    sweep: Sweep,
    open_columns: Floats,
) -> tuple[int, float]:
    """Move the mask to a local optimum. Returns the subsets scored, itself included, and its share."""
    reset(sweep)
    variables = columns = leaving = 0
    for variable in range(len(mask)):
        if mask[variable]:
            _follow(sweep, starts[variable], starts[variable + 1], mask[variable])
            variables, columns = variables + 1, columns + limits.widths[variable]
    spent, previous = 1, math.nan
    while spent < budget:
        cost = cost_of(criterion, _resolved(sweep.target[-1]), variables, columns)
        if cost >= previous:  # The last move gained only rounding noise.
            break
        previous, cost = cost, cost * _WORTHWHILE
        size = variables, columns
        variable, scored = _best_flip(sweep, mask, starts, criterion, limits, size, cost, budget - spent)
        spent += scored
        if variable >= 0:
            _toggle(sweep, mask, starts, variable)
            step = 1 if mask[variable] else -1
            variables, columns = variables + step, columns + step * limits.widths[variable]
            continue
        to_beat = share_to_beat(criterion, cost, size_of(criterion, variables, columns))
        if not pairs or to_beat < RESOLUTION:
            break
        leaving, entering, scored = _first_swap(
            sweep, mask, starts, limits, open_columns, to_beat, leaving, budget - spent
        )
        spent += scored
        if leaving < 0:
            break
        _toggle(sweep, mask, starts, leaving)
        _toggle(sweep, mask, starts, owners[entering])
    return spent, sweep.target[-1]
