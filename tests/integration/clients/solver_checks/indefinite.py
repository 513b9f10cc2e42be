"""Symmetric and Hermitian indefinite systems. One library's factors go to the other's solvers."""

from functools import partialmethod

import numpy as np

from .base import Checks, norm


class Indefinite(Checks):
    """`form` is "sy" or "he"."""

    def indefinite(self, form):
        """Returns a matrix, and the arguments that factorise it."""
        a = self.rounded((self.source.symmetric if form == "sy" else self.source.hermitian)(self.n))
        return a, {"A": self.stored(a * self.scale, form == "he"), "ipiv": np.zeros(self.n)}

    def indefinite_factors(self, form):
        a, given = self.indefinite(form)
        result = self.on_cpu(f"{form}trf", **given)
        return a, {"A": result.A, "ipiv": result.ipiv}

    def sytrf(self, form="sy", solves=False):
        a, given = self.indefinite(form)
        b, measure = self.system(a)
        result = self.call(B=b, **given)
        self.triangle(result.A)
        assert form == "sy" or not np.diag(result.A).imag.any()
        assert self.source.kind != "zero_diagonal" or (result.ipiv < 0).any()
        factors = {"A": result.A, "ipiv": result.ipiv}
        yield measure(self.on_cpu(f"{form}trs", nrhs=self.sides, B=b, **factors).B)
        if solves:
            yield measure(result.B)

    def sytrs(self, form="sy"):
        a, factors = self.indefinite_factors(form)
        b, measure = self.system(a)
        result = self.call(B=b, **factors)
        assert np.array_equal(result.A, factors["A"], equal_nan=True)
        yield measure(result.B)

    def sytri(self, form="sy"):
        a, factors = self.indefinite_factors(form)
        x = self.mirrored(self.call(**factors).A, "T" if form == "sy" else "C")
        assert form == "sy" or not np.diag(x).imag.any()
        yield self.inverse(a, x * self.scale)

    def sycon(self, form="sy"):
        a, factors = self.indefinite_factors(form)
        return self.condition(f"{form}con", anorm=norm(a) * self.scale, **factors)

    sysv = partialmethod(sytrf, solves=True)
    hetrf = partialmethod(sytrf, "he")
    hesv = partialmethod(sytrf, "he", solves=True)
    hetrs = partialmethod(sytrs, "he")
    hetri = partialmethod(sytri, "he")
    hecon = partialmethod(sycon, "he")
