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

    def formed_q(self, result):
        count = len(result.tau)
        given = {"m": self.m, "n": count, "k": count, "A": result.A[:, :count], "tau": result.tau}
        return self.on_cpu("orgqr", **given).A

    def geqrf(self):
        a = self.general(self.m)
        result = self.call(A=a * self.scale, tau=np.zeros(min(a.shape)))
        yield from self.qr(a, result.A, self.formed_q(result))

    def marks(self, is_fixed):
        """A jpvt. Any value but 0 fixes a column."""
        index = np.arange(self.n)
        return np.where(is_fixed & (index % 3 == 1), 7 - 2 * index, 0)

    def pivoted(self, a, marks, result):
        """Returns A's columns in the order of jpvt. After the fixed ones, each must have been the
        longest that was left. LAPACK's updated norms are only good to half the digits,
        and the GPU does not tell apart those whose squares underflow."""
        order, fixed = result.jpvt - 1, np.flatnonzero(marks)
        assert sorted(order) == list(range(self.n))
        assert (order[: len(fixed)] == fixed).all()
        r = np.abs(np.triu(self.to_f64(result.A)))[len(fixed) :, len(fixed) :]
        remainders = np.hypot.accumulate(r[::-1])[::-1][: len(np.diag(r))]
        bounds, tiny = np.diag(r) * (1 + 10 * self.eps**0.5), float(self.source.limits.tiny)
        assert (np.diag(r)[1:] <= bounds[:-1] + tiny / self.eps).all(), "the diagonal grows"
        bounds += (tiny / self.eps) ** 0.5 * self.scale
        assert (remainders.max(axis=1, initial=0) <= bounds).all(), "a longer column was left"
        return a[:, order]

    def geqp3(self):
        a, marks = self.general(self.m), self.marks(self.options["fixed"])
        result = self.call(A=a * self.scale, jpvt=marks, tau=np.zeros(min(a.shape)))
        yield from self.qr(self.pivoted(a, marks, result), result.A, self.formed_q(result))

    def reflectors(self, rows, count, cols):
        """Returns a matrix, its QR, and the reflectors alone in so many columns."""
        a = self.rounded(self.source.general(rows, count))
        qr = self.on_cpu("geqrf", m=rows, n=count, A=a * self.scale, tau=np.zeros(count))
        stored = np.full((rows, cols), np.nan, qr.A.dtype)
        stored[:, :count] = np.where(np.tri(rows, count, -1), qr.A, np.nan)
        return a, qr, stored

    def orgqr(self):
        m, k = max(self.m, self.n), min(self.m, self.n)
        a, qr, stored = self.reflectors(m, k, n := min(k + self.sides - 1, m))
        yield from self.qr(a, qr.A, self.call(m=m, n=n, k=k, A=stored, tau=qr.tau).A)

    def real_trans(self):
        trans = self.options["trans"]
        return "T" if trans == "C" and self.letter in "sd" else trans

    def ormqr(self):
        is_left = self.options["side"] == "L"
        order = self.m if is_left else self.n
        k = min(min(self.m, self.n) + self.sides - 1, order)
        _, qr, stored = self.reflectors(order, k, k)
        square = np.pad(qr.A, [(0, 0), (0, order - k)])
        q = self.on_cpu("orgqr", m=order, n=order, k=k, A=square, tau=qr.tau).A
        q = transposed(self.to_f64(q), self.options["trans"])
        c = self.rounded(self.source.random(self.m, self.n))
        result = self.call(trans=self.real_trans(), k=k, A=stored, tau=qr.tau, C=c * self.scale)
        assert np.array_equal(result.A, stored, equal_nan=True)
        yield self.ratio(self.to_f64(result.C, 1) - (q @ c if is_left else c @ q), order * norm(c))

    def gelqf(self):
        """An LQ is stored as the adjoint of its adjoint's QR, with the same tau."""
        a, count = self.general(self.m), min(self.m, self.n)
        result = self.call(A=a * self.scale, tau=np.zeros(count))
        q = self.on_cpu("orglq", m=count, k=count, A=result.A[:count], tau=result.tau).A
        yield from self.qr(adjoint(a), adjoint(result.A), adjoint(q))

    def orglq(self):
        n, k = max(self.m, self.n), min(self.m, self.n)
        a, qr, stored = self.reflectors(n, k, m := min(k + self.sides - 1, n))
        result = self.call(m=m, n=n, k=k, A=adjoint(stored), tau=qr.tau)
        yield from self.qr(a, qr.A, adjoint(result.A))

    def least_squares(self, a, operator, leaves_residual=True, **given):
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
        if self.source.kind == "random" and leaves_residual:
            lengths = [np.sum(np.abs(r) ** 2, 0) for r in (result.B[cols:], residual)]
            assert np.allclose(*lengths, rtol=0.01, atol=1e-7)
        return result, self.ratio(adjoint(operator) @ residual, size * norm(adjoint(operator)))

    def gels(self):
        a = self.general(self.m)
        operator = transposed(a, self.options["trans"])
        yield self.least_squares(a, operator, trans=self.real_trans())[1]

    def of_any_rank(self, **given):
        """Returns A, the result and its measures. The least solution is in A's row space."""
        a, count, size = self.general(self.m), min(self.m, self.n), max(self.m, self.n)
        given |= {"s": np.zeros(count), "rcond": 4 * self.eps * size}
        result, measure = self.least_squares(a, a, **given)
        if self.source.kind in ("random", "half_rank", "nearly_full"):
            assert result.rank == np.count_nonzero(self.source.spectrum(count))
        if result.rank == self.n:
            return a, result, [measure]
        right = {"U": np.zeros((1, 1)), "VT": np.zeros((count, self.n)), "jobu": "N", "jobvt": "S"}
        svd = self.on_cpu("gesvd", m=self.m, A=a, s=np.zeros(count), **right)
        vt, x = self.to_f64(svd.VT[: result.rank]), self.to_f64(result.B[: self.n])
        condition = float(svd.s[0]) / float(svd.s[result.rank - 1])
        excess = self.ratio(x - adjoint(vt) @ (vt @ x), size * condition * norm(x))
        return a, result, [measure, excess]

    def gelsd(self, leaves_vectors=False):
        a, result, measures = self.of_any_rank()
        yield from (*measures, self.singular_values(a, result.s))
        rcond = 4 * self.eps * max(a.shape)
        assert abs(result.rank - np.sum(result.s > rcond * result.s[0])) <= (self.n > 50)
        if leaves_vectors:
            v, product = adjoint(self.to_f64(result.A[: len(result.s)])), adjoint(a) @ a
            squares = (result.s.astype(float) / self.scale) ** 2
            yield self.orthogonality(v)
            yield self.ratio(product @ v - v * squares, max(a.shape) * norm(product))

    def gelss(self):
        """Whatever it documents, LAPACK leaves an LQ in a wide A if it has the workspace."""
        return self.gelsd(leaves_vectors=self.m >= self.n)

    def gelsy(self):
        """A short column that was fixed would end the rank. R stays in A only at a rank of n."""
        marks = self.marks(self.options["fixed"] and self.source.kind == "random")
        a, result, measures = self.of_any_rank(jpvt=marks, leaves_residual=False)
        yield from measures
        assert sorted(result.jpvt) == list(range(1, self.n + 1))
        if result.rank == self.n:
            a, r = self.pivoted(a, marks, result), np.triu(self.to_f64(result.A, 1))
            product = adjoint(a) @ a
            yield self.ratio(adjoint(r) @ r - product, self.m * norm(product))
