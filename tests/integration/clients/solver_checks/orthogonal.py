"""Orthogonal factorisations and least squares."""

import numpy as np

from .base import Checks, adjoint, norm, transposed


class Orthogonal(Checks):
    def qr(self, a, factors, q):
        """Column by column, which is the harder measure on a graded matrix."""
        count = q.shape[1]
        errors = self.to_f64(q) @ np.triu(self.to_f64(factors[:count], 1)) - a
        sizes = np.maximum(np.abs(a).sum(axis=0), self.eps**4)
        return self.ratio(errors / sizes, len(a)), self.orthogonality(self.to_f64(q))

    def geqrf(self):
        a = self.general(self.m)
        count = min(a.shape)
        result = self.call(A=a * self.scale, tau=np.zeros(count))
        q = self.on_cpu("orgqr", m=self.m, n=count, k=count, A=result.A[:, :count], tau=result.tau)
        yield from self.qr(a, result.A, q.A)

    def orgqr(self):
        self.m, self.n = max(self.m, self.n), min(self.m, self.n)
        a, cols = self.general(self.m), min(self.n + self.sides - 1, self.m)
        qr = self.on_cpu("geqrf", m=self.m, A=a * self.scale, tau=np.zeros(self.n))
        reflectors = np.full((self.m, cols), np.nan, qr.A.dtype)
        reflectors[:, : self.n] = np.where(np.tri(self.m, self.n, -1), qr.A, np.nan)
        yield from self.qr(a, qr.A, self.call(n=cols, k=self.n, A=reflectors, tau=qr.tau).A)

    def least_squares(self, a, operator, **given):
        rows, cols = operator.shape
        b = np.full((max(rows, cols), self.sides), np.nan, a.dtype)
        b[:rows] = self.rounded(self.source.random(rows, self.sides) / 100 * (rows > cols))
        b[:rows] = self.rounded(b[:rows] + operator @ self.source.random(cols, self.sides))
        result = self.call(A=a * self.scale, B=b * self.scale, **given)
        x = self.to_f64(result.B[:cols])
        residual = b[:rows] - operator @ x
        size = max(*a.shape, self.sides) * (norm(operator) * norm(x) + norm(b[:rows]))
        if rows <= cols:
            return result, self.ratio(residual, size)
        if self.source.kind == "random":
            lengths = [np.sum(np.abs(r) ** 2, 0) for r in (result.B[cols:], residual)]
            assert np.allclose(*lengths, rtol=0.01, atol=1e-7)
        return result, self.ratio(adjoint(operator) @ residual, size * norm(adjoint(operator)))

    def gels(self):
        a, trans = self.general(self.m), self.options["trans"]
        letter = "T" if trans == "C" and self.letter in "sd" else trans
        yield self.least_squares(a, transposed(a, trans), trans=letter)[1]

    def gelsd(self):
        a, rcond = self.general(self.m), 4 * self.eps * max(self.m, self.n)
        result, measure = self.least_squares(a, a, s=np.zeros(min(a.shape)), rcond=rcond)
        yield from (measure, self.singular_values(a, result.s))
        assert abs(result.rank - np.sum(result.s > rcond * result.s[0])) <= (self.n > 50)
        if self.source.kind in ("half_rank", "nearly_full"):
            assert result.rank == np.sum(self.source.spectrum(min(a.shape)))
