"""Nonsymmetric eigenproblems. The order of the eigenvalues is not promised."""

import numpy as np

from .base import Checks, adjoint, norm


class Nonsymmetric(Checks):
    def in_ulps(self, error, size):
        """LAPACK's threshold for these is 20 ulps, which is 40 units of rounding."""
        return self.ratio(error, size * 4 / 3)

    def square(self):
        return self.rounded(self.source.nonsymmetric(self.n))

    def outputs(self, **jobs):
        """Vectors that are not wanted need no room."""
        given = {name: np.zeros(self.n) for name in ("wr", "wi", "values")}
        for name, job in jobs.items():
            given |= {name: np.zeros((self.n, self.n) if job == "V" else (1, 1))}
            given |= {} if job == "V" else {f"ld{name.lower()}": 1}
        return given

    def values_in(self, result):
        """A real matrix's pairs are adjacent, with the positive imaginary part first."""
        if self.letter in "cz":
            return self.to_f64(result.values)
        w = self.to_f64(result.wr) + 1j * self.to_f64(result.wi)
        first = np.flatnonzero(w.imag > 0)
        assert np.array_equal(np.flatnonzero(w.imag < 0), first + 1)
        assert (w[first + 1] == w[first].conj()).all()
        return w

    def vectors_in(self, stored, w):
        v = stored.astype(complex)
        if self.letter in "sd":
            first = np.flatnonzero(w.imag > 0)
            v[:, first] += 1j * v[:, first + 1]
            v[:, first + 1] = v[:, first].conj()
        return v

    def reference(self, a):
        """Returns the CPU's eigenvalues, and the reciprocals of their condition numbers."""
        result = self.on_cpu("geev", jobvl="V", jobvr="V", A=a, **self.outputs(VL="V", VR="V"))
        w = self.values_in(result)
        left, right = (self.vectors_in(stored, w) for stored in (result.VL, result.VR))
        return w, np.abs(np.sum(left.conj() * right, axis=0))

    def same_spectrum(self, a, w, expected, conditions):
        """Each value of either list is in the other, to within what a small change to A does."""
        distances = np.abs(w[:, None] - expected) * conditions
        for errors in (distances.min(axis=0), distances.min(axis=1), [w.sum() - np.trace(a)]):
            yield self.in_ulps(np.array([errors]), self.n * norm(a))

    def normalisation(self, v):
        yield self.in_ulps(np.sqrt(np.sum(np.abs(v) ** 2, axis=0))[None] - 1, max(self.n / 20, 1))
        largest_real = np.where(v.imag == 0, np.abs(v), 0).max(axis=0)
        assert (largest_real >= np.abs(v).max(axis=0) * (1 - 8 * self.eps)).all()

    def geev(self):
        a, jobs = self.square(), {"VL": self.options["jobvl"], "VR": self.options["jobvr"]}
        result = self.call(A=a * self.scale, **self.outputs(**jobs))
        w = self.values_in(result) / self.scale
        yield from self.same_spectrum(a, w, *self.reference(a))
        for name, operator, values in (("VL", adjoint(a), w.conj()), ("VR", a, w)):
            if jobs[name] == "N":
                assert not getattr(result, name).any()
                continue
            v = self.vectors_in(getattr(result, name), w)
            yield self.in_ulps(operator @ v - v * values, self.n * norm(operator))
            yield from self.normalisation(v)

    def schur_form(self, t, w):
        """A block of two has equal diagonal elements, and others of opposite signs."""
        first = np.flatnonzero(np.diag(t, -1))
        assert not np.tril(t, -2).any()
        if self.letter in "cz":
            assert len(first) == 0 and (np.diag(t) == w).all()
            return 0
        assert np.array_equal(first, np.flatnonzero(w.imag > 0)) and (np.diag(t) == w.real).all()
        below, above = t[first + 1, first], t[first, first + 1]
        assert (np.sign(below) == -np.sign(above)).all()
        parts = np.sqrt(np.abs(below)) * np.sqrt(np.abs(above))
        return self.in_ulps((w.imag[first] / parts - 1)[None], 1)

    def cut(self, w):
        """A real part that no value is near, with values on both sides if possible."""
        parts = np.sort(w.real)
        middle = parts[len(parts) // 4 : len(parts) - len(parts) // 4]
        for candidates in (middle, parts):
            gaps = np.diff(candidates)
            if gaps.max(initial=0) > np.abs(w).max() / 1000:
                return candidates[gaps.argmax()] + gaps.max() / 2
        return parts[0] - 1

    def gees(self):
        """Of a real matrix's pair, SELECT takes only the second, which must bring the first."""
        a, given = self.square(), self.outputs(VS=self.options["jobvs"])
        expected, conditions = self.reference(a)
        cut = self.cut(expected) * self.scale if self.options["sort"] == "S" else np.inf
        if self.options["sort"] == "S":
            given["select"] = lambda z: z.real > cut and (self.letter in "cz" or z.imag <= 0)
            given["select"].cut = cut
        result = self.call(A=a * self.scale, sdim=-5, bwork=np.zeros(self.n), **given)
        t, w = self.to_f64(result.A, 1), self.values_in(result)
        assert result.sdim >= 0 and ((w.real > cut) == (np.arange(self.n) < result.sdim)).all()
        yield self.schur_form(t, w / self.scale)
        yield from self.same_spectrum(a, w / self.scale, expected, conditions)
        if self.options["jobvs"] == "V":
            z = self.to_f64(result.VS)
            yield self.in_ulps(z @ t @ adjoint(z) - a, self.n * norm(a))
            yield self.in_ulps(adjoint(z) @ z - np.eye(self.n), self.n)
        else:
            assert not result.VS.any()
            lengths = [np.sqrt(np.sum(np.abs(x) ** 2)) for x in (t, a)]
            yield self.in_ulps(np.diff([lengths]), self.n * lengths[1])
