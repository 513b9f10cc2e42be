"""General, definite and triangular systems."""

import numpy as np

from .base import Checks, adjoint, norm, transposed


class Linear(Checks):
    def lu(self, a, result):
        factors, count, order = self.to_f64(result.A), min(a.shape), np.arange(len(a))
        for i, pivot in enumerate(result.ipiv):
            assert i < pivot <= len(a)
            order[[i, pivot - 1]] = order[[pivot - 1, i]]
        lower = np.tril(factors[:, :count], -1) + np.eye(len(a), count)
        assert np.abs(lower).max() < 1.5
        return self.ratio(
            lower @ (np.triu(factors[:count]) / self.scale) - a[order], self.n * norm(a)
        )

    def getrf(self):
        a = self.general(self.m)
        yield self.lu(a, self.call(A=a * self.scale, ipiv=np.zeros(min(a.shape))))

    def gesv(self):
        a = self.general()
        b, measure = self.system(a)
        result = self.call(A=a * self.scale, ipiv=np.zeros(self.n), B=b)
        yield from (self.lu(a, result), measure(result.B))

    def factored(self):
        a = self.general()
        lu = self.on_cpu("getrf", m=self.n, A=a * self.scale, ipiv=np.zeros(self.n))
        return a, {"A": lu.A, "ipiv": lu.ipiv}

    def getrs(self):
        a, lu = self.factored()
        b, measure = self.system(transposed(a, self.options["trans"]))
        yield measure(self.call(B=b, **lu).B)

    def getri(self):
        a, lu = self.factored()
        yield self.inverse(a, self.to_f64(self.call(**lu).A, -1))

    def definite(self):
        a = self.rounded(self.source.hermitian(self.n, is_definite=True))
        return a, self.stored(a * self.scale, is_hermitian=True)

    def potrf(self):
        a, stored = self.definite()
        yield self.cholesky(a, self.call(A=stored).A)

    def posv(self):
        a, stored = self.definite()
        b, measure = self.system(a)
        result = self.call(A=stored, B=b)
        yield from (self.cholesky(a, result.A), measure(result.B))

    def potrs(self):
        a, _ = self.definite()
        b, measure = self.system(a)
        yield measure(self.call(A=self.on_cpu("potrf", A=self.stored(a * self.scale)).A, B=b).B)

    def potri(self):
        a, _ = self.definite()
        factor = self.on_cpu("potrf", A=self.stored(a * self.scale)).A
        yield self.inverse(a, self.mirrored(self.call(A=factor).A) * self.scale)

    def lauum(self):
        factor = self.on_cpu("potrf", A=self.stored(self.definite()[0] * self.scale)).A
        upper = transposed(self.triangle(factor), "N" if self.uplo == "U" else "C")
        expected = upper @ adjoint(upper)
        yield self.ratio(self.mirrored(self.call(A=factor).A) - expected, self.n * norm(expected))

    def triangular(self):
        """Returns one factor of an LU, and the array that stores it."""
        _, lu = self.factored()
        upper, scale = np.triu(self.to_f64(lu["A"], 1)), self.scale
        if self.options["diag"] == "U":
            upper = (np.tril(self.to_f64(lu["A"]), -1) + np.eye(self.n)).T / scale
        a = upper if self.uplo == "U" else upper.T
        stored = self.stored(a * scale)
        if self.options["diag"] == "U":
            np.fill_diagonal(stored, np.nan)
            a, self.scale = a * scale, 1
        return a, stored

    def trtrs(self):
        a, stored = self.triangular()
        b, measure = self.system(transposed(a, self.options["trans"]))
        yield measure(self.call(A=stored, B=b).B)

    def trtri(self):
        a, stored = self.triangular()
        x = self.triangle(self.call(A=stored).A) * self.scale
        if self.options["diag"] == "U":
            assert np.isnan(np.diag(x)).all(), "the unit diagonal was written"
            np.fill_diagonal(x, 1)
        yield self.inverse(a, x)

    def gecon(self):
        a, lu = self.factored()
        size = norm(a.T if self.options["norm"] == "I" else a)
        return self.condition("gecon", A=lu["A"], anorm=size * self.scale)

    def pocon(self):
        a, _ = self.definite()
        factor = self.on_cpu("potrf", A=self.stored(a * self.scale)).A
        return self.condition("pocon", A=factor, anorm=norm(a) * self.scale)

    def trcon(self):
        return self.condition("trcon", A=self.triangular()[1])
