"""What the checks of every family share."""

import blas
import lapack
import numpy as np


class Breakdown(Exception):
    """There is no result of ours to measure."""


def norm(a):
    return np.abs(a).sum(axis=0).max(initial=0)


def adjoint(a):
    return a.conj().T


def transposed(a, trans):
    return {"N": a, "T": a.T, "C": adjoint(a)}[trans]


class Checks:
    """Matrices here are of unit size and in double precision. Calls get them times `scale`."""

    def __init__(self, letter, source, sizes, options, run):
        self.letter, self.source, self.options, self.run = letter, source, options, run
        self.m, self.n, self.sides = sizes
        self.scale, self.eps = source.scale, source.eps
        self.uplo = options.get("uplo")

    def worst(self, op):
        return float(np.max(list(getattr(self, op)())))

    def to_f64(self, a, power=0):
        return a.astype(np.complex128 if self.letter in "cz" else float) / self.scale**power

    def rounded(self, a):
        return self.to_f64((a * self.scale).astype(blas.TYPES[self.letter]), 1)

    def on_cpu(self, op, **given):
        result = lapack.call(
            self.letter, op, {"n": self.n, "uplo": self.uplo} | given, lapack.cpu()
        )
        if result.info:
            raise Breakdown
        return result

    def call(self, **given):
        result = self.run({"m": self.m, "n": self.n, "nrhs": self.sides} | self.options | given)
        if result.info:
            raise Breakdown
        return result

    def stored(self, a, is_hermitian=False):
        """What must not be read is NaN, or nonsense where LAPACK itself would spread a NaN."""
        a = np.where(blas.triangle(self.uplo, len(a)), a, np.nan)
        if is_hermitian and self.letter in "cz":
            np.fill_diagonal(a.imag, np.diag(a.real))
        return a

    def triangle(self, a):
        is_used = blas.triangle(self.uplo, len(a))
        assert np.isnan(a[~is_used]).all(), "the other triangle was written"
        return self.to_f64(np.where(is_used, a, 0))

    def mirrored(self, a, trans="C"):
        """The whole of a matrix whose one triangle a call has written."""
        half = self.triangle(a)
        return half + transposed(half - np.diag(np.diag(half)), trans)

    def ratio(self, error, size):
        return norm(error) / (size * self.eps) if norm(error) else 0

    def orthogonality(self, q):
        return self.ratio(adjoint(q) @ q - np.eye(q.shape[1]), len(q))

    def system(self, a):
        """Returns right-hand sides, and the measure of a solution."""
        b = self.rounded(a @ self.source.random(a.shape[1], self.sides))

        def measure(x):
            x = self.to_f64(x)
            return max(self.ratio((b - a @ x)[:, [j]], norm(a) * norm(x[:, [j]])) for j in sides)

        sides = range(self.sides)
        return b * self.scale, measure

    def inverse(self, a, x):
        return self.ratio(x @ a - np.eye(self.n), self.n * norm(a) * norm(x))

    def general(self, rows=None):
        return self.rounded(self.source.general(rows or self.n, self.n))

    def cholesky(self, a, factor):
        lower = (
            transposed(self.triangle(factor), "N" if self.uplo == "L" else "C") / self.scale**0.5
        )
        return self.ratio(lower @ adjoint(lower) - a, self.n * norm(a))

    def condition(self, op, **given):
        """On a hard matrix, rounding may lead the search to another column."""
        ours, theirs = (
            float(self.call(**given).rcond),
            self.on_cpu(op, **self.options, **given).rcond,
        )
        if self.source.kind == "random":
            yield abs(ours - theirs) / self.eps / self.n
        ratio = max(ours, self.eps) / max(theirs, self.eps)
        yield 10 * max(ratio, 1 / ratio)

    def singular_values(self, a, values):
        nothing = {"U": np.zeros((1, 1)), "VT": np.zeros((1, 1)), "jobu": "N", "jobvt": "N"}
        s = self.on_cpu("gesvd", m=self.m, A=a, s=np.zeros(min(a.shape)), **nothing).s
        assert values.min() >= 0 and (np.diff(values) <= 0).all()
        return self.ratio(np.abs(values / self.scale - s).max(keepdims=True), max(a.shape) * s[0])
