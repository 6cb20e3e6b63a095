"""Least squares on a subset of a problem's columns.

Both routes leave the same unnormalised triangle in `Workspace.triangle`: row i holds the inner
products of what is new in column i with itself and with the later columns, the target last.
`reciprocals[i]` is one over its pivot, or zero for a dependent column.
"""

from typing import NamedTuple

import numpy as np

from varsel_cli.model.arrays import Floats, Ints, Masks
from varsel_cli.model.jit import inner, kernel
from varsel_cli.model.problem import Problem

# The Gram route's relative error is about the machine epsilon over pivot times share.
_TRUSTED = 1e-6


class Workspace(NamedTuple):
    columns: Ints
    triangle: Floats
    reciprocals: Floats
    basis: Floats
    coefficients: Floats

    @classmethod
    def of(cls, problem: Problem, most_columns: int) -> "Workspace":
        """Only the pages that a subset touches are ever backed by memory."""
        size = most_columns + 1
        return cls(
            np.empty(problem.n_columns + 1, dtype=np.int64),
            np.empty(size * size),
            np.empty(size),
            np.empty((size, problem.factor.shape[1])),
            np.empty(size),
        )


@inner
def list_columns(mask: Masks, starts: Ints, columns: Ints) -> tuple[int, int]:
    """List the mask's columns and then the target. Returns its counts of variables and columns."""
    n = len(mask)
    variables = k = 0
    if starts[n] == n:
        for variable in range(n):
            columns[k] = variable
            k += mask[variable]
        variables = k
    else:
        for variable in range(n):
            if mask[variable]:
                variables += 1
                for column in range(starts[variable], starts[variable + 1]):
                    columns[k] = column
                    k += 1
    columns[k] = starts[n]
    return variables, k


@inner
def dot(a: Floats, b: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += a[i] * b[i]
    return total


@inner
def subtract_multiple(target: Floats, multiple: float, source: Floats, length: int) -> None:
    for i in range(length):
        target[i] -= multiple * source[i]


@inner
def _by_cholesky(gram: Floats, k: int, work: Workspace) -> float:
    """The unexplained share, or -1 where this route cannot be trusted."""
    columns, triangle, reciprocals = work.columns, work.triangle, work.reciprocals
    stride = k + 1
    smallest = 1.0
    for i in range(stride):
        row, source, later = triangle[i * stride + i :], gram[columns[i]], columns[i:]
        length = stride - i
        for j in range(length):
            row[j] = source[np.uint64(later[j])]
        # Four pivots a pass: the row is loaded and stored a quarter as often.
        for p in range(0, i - 3, 4):
            at = p * stride + i
            a, b = triangle[at:], triangle[at + stride :]
            c, d = triangle[at + 2 * stride :], triangle[at + 3 * stride :]
            fa, fb = a[0] * reciprocals[p], b[0] * reciprocals[p + 1]
            fc, fd = c[0] * reciprocals[p + 2], d[0] * reciprocals[p + 3]
            for j in range(length):
                row[j] -= fa * a[j] + fb * b[j] + fc * c[j] + fd * d[j]
        for p in range(i - i % 4, i):
            a = triangle[p * stride + i :]
            subtract_multiple(row, a[0] * reciprocals[p], a, length)
        if row[0] < _TRUSTED:
            return -1.0
        reciprocals[i] = 1 / row[0]
        if i < k and row[0] < smallest:
            smallest = row[0]
    share = triangle[k * stride + k]
    return share if share * smallest > _TRUSTED else -1.0


@inner
def _by_orthogonalising(factor: Floats, tolerance: float, k: int, work: Workspace) -> float:
    """The unexplained share by modified Gram-Schmidt, which is backward stable for least squares."""
    basis, height = work.basis, factor.shape[1]
    for i in range(k + 1):
        source = factor[work.columns[i]]
        for t in range(height):
            basis[i, t] = source[t]
    for i in range(k):
        # The factor is triangular, so the rest of this column is zero.
        length = work.columns[i] + 1 if work.columns[i] < height else height
        pivot = dot(basis[i], basis[i], length)
        work.reciprocals[i] = 0.0
        if pivot > tolerance * tolerance:
            work.reciprocals[i] = 1 / pivot
            for j in range(i + 1, k + 1):
                product = dot(basis[i], basis[j], length)
                work.triangle[i * (k + 1) + j] = product
                subtract_multiple(basis[j], product * work.reciprocals[i], basis[i], length)
    return dot(basis[k], basis[k], height)


@inner
def unexplained_share(gram: Floats, factor: Floats, tolerance: float, k: int, work: Workspace) -> float:
    """RSS / TSS of the k listed columns."""
    share = _by_cholesky(gram, k, work) if len(gram) else -1.0
    return share if share >= 0 else _by_orthogonalising(factor, tolerance, k, work)


@inner
def solve_coefficients(k: int, work: Workspace) -> None:
    """Back-substitute in the triangle. A dependent column gets zero."""
    for i in range(k - 1, -1, -1):
        work.coefficients[i] = 0.0
        if work.reciprocals[i]:
            later = work.triangle[i * (k + 1) + i + 1 :]
            explained = dot(later, work.coefficients[i + 1 :], k - i - 1)
            work.coefficients[i] = (later[k - i - 1] - explained) * work.reciprocals[i]


@kernel
def fit_accurately(
    mask: Masks, starts: Ints, factor: Floats, tolerance: float, work: Workspace
) -> tuple[float, int, int]:
    """The share and the counts of variables and columns. The coefficients are left in `work`."""
    variables, k = list_columns(mask, starts, work.columns)
    share = _by_orthogonalising(factor, tolerance, k, work)
    solve_coefficients(k, work)
    return share, variables, k
