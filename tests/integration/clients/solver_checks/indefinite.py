"""Symmetric indefinite systems."""

import numpy as np

from .base import Checks


class Indefinite(Checks):
    def sytrf(self, solves=False):
        a = self.rounded(self.source.symmetric(self.n))
        b, measure = self.system(a)
        result = self.call(A=self.stored(a * self.scale), ipiv=np.zeros(self.n), B=b)
        self.triangle(result.A)
        yield measure(self.on_cpu("sytrs", nrhs=self.sides, A=result.A, ipiv=result.ipiv, B=b).B)
        if solves:
            yield measure(result.B)

    def sysv(self):
        return self.sytrf(solves=True)
