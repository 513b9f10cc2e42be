"""Symmetric eigenproblems and the SVD."""

import blas
import numpy as np

from .base import Checks, adjoint, norm


class Spectral(Checks):
    def eigenvalues(self, a):
        return self.on_cpu("syev", jobz="N", A=a, w=np.zeros(self.n)).w.astype(float)

    def eigenpairs(self, a, expected, values, vectors):
        values = values.astype(float) / self.scale
        assert (np.diff(values) >= 0).all()
        yield self.ratio(np.abs(values - expected)[None], self.n * norm(a))
        if self.options["jobz"] == "V":
            z = self.to_f64(vectors)
            yield from (self.ratio(a @ z - z * values, self.n * norm(a)), self.orthogonality(z))

    def syev(self):
        a = self.rounded(self.source.hermitian(self.n))
        result = self.call(A=self.stored(a * self.scale, True), w=np.zeros(self.n))
        if self.options["jobz"] == "N":
            self.triangle(result.A)
        yield from self.eigenpairs(a, self.eigenvalues(a), result.w, result.A)

    syevd = syev

    def selection(self, w):
        """Returns the arguments for a range, and its slice of w. Bounds lie in the widest gaps."""
        n, given = self.n, {"il": self.n // 3 + 1, "iu": self.n // 2 + 1}
        wanted = slice(n // 3, n // 2 + 1) if self.options["range"] == "I" else slice(n)
        if self.options["range"] == "V":
            margin = np.abs(w).max() / 20
            ends = np.concatenate([[w[0] - margin], w, [w[-1] + margin]])
            low, high = np.sort(np.argsort(np.diff(ends))[-2:])
            given = {"vl": ends[low : low + 2].mean() * self.scale}
            given["vu"], wanted = ends[high : high + 2].mean() * self.scale, slice(low, high)
        count = len(w[wanted])
        given |= {"Z": np.zeros((n, count)), "w": np.zeros(n), "isuppz": np.zeros(2 * count)}
        return given | {"ifail": np.full(n, -5)}, wanted

    def selected(self, result, count):
        self.triangle(result.A)
        assert result.found == count
        if self.options["jobz"] == "N":
            assert not result.Z.any()
        elif hasattr(result, "ifail"):
            assert not result.ifail[:count].any()
        elif self.options["range"] == "A":
            first, last = result.isuppz.reshape(-1, 2).T
            assert ((first >= 1) & (first <= last) & (last <= self.n)).all()
        return result.w[:count], result.Z

    def syevr(self):
        a = self.rounded(self.source.hermitian(self.n))
        w = self.eigenvalues(a)
        given, wanted = self.selection(w)
        result = self.call(A=self.stored(a * self.scale, True), **given)
        yield from self.eigenpairs(a, w[wanted], *self.selected(result, len(w[wanted])))

    syevx = syevr

    def sygvd(self):
        """B is as hard as A, but for staying definite and of unit size."""
        a, kind = self.rounded(self.source.hermitian(self.n)), self.source.kind
        self.source.kind = kind if kind in ("graded", "identity", "clustered") else "random"
        b = self.to_f64(self.source.hermitian(self.n, True).astype(blas.TYPES[self.letter]))
        itype, given, wanted = self.options["itype"], {"w": np.zeros(self.n)}, slice(None)
        spectrum = self.on_cpu("sygvd", itype=itype, jobz="N", A=a, B=b, **given).w.astype(float)
        if "range" in self.options:
            given, wanted = self.selection(spectrum)
        result = self.call(A=self.stored(a * self.scale, True), B=self.stored(b, True), **given)
        expected = spectrum[wanted]
        w, z = self.selected(result, len(expected)) if "Z" in given else (result.w, result.A)
        w, z, self.scale = w.astype(float) / self.scale, self.to_f64(z), 1
        yield self.cholesky(b, result.B)
        yield self.ratio(np.abs(w - expected)[None], 20 * self.n * np.abs(spectrum).max())
        if self.options["jobz"] == "V":
            errors = [a @ z - b @ z * w, a @ (b @ z) - z * w, b @ (a @ z) - z * w]
            yield self.ratio(errors[itype - 1], self.n * norm(a) * norm(z))
            if itype < 3:
                yield self.ratio(adjoint(z) @ b @ z - np.eye(len(w)), 20 * self.n)

    sygv = sygvx = sygvd

    def gesvd(self):
        a, (m, n), count = self.general(self.m), (self.m, self.n), min(self.m, self.n)
        job = self.options.get("jobz")
        job_u, job_vt = self.options.get("jobu", job), self.options.get("jobvt", job)
        if job == "O":
            job_u, job_vt = "OS" if m >= n else "SO"
        u = np.zeros({"A": (m, m), "S": (m, count)}.get(job_u, (1, 1)))
        vt = np.zeros({"A": (n, n), "S": (count, n)}.get(job_vt, (1, 1)))
        result = self.call(A=a * self.scale, s=np.zeros(count), U=u, VT=vt)
        assert job_u in "AS" or not result.U.any()
        assert job_vt in "AS" or not result.VT.any()
        yield self.singular_values(a, result.s)
        s = result.s.astype(float) / self.scale
        u = self.to_f64(result.A[:, :count] if job_u == "O" else result.U)
        v = adjoint(self.to_f64(result.A[:count] if job_vt == "O" else result.VT))
        for job, q, product in ((job_u, u, a @ adjoint(a)), (job_vt, v, adjoint(a) @ a)):
            if job != "N":
                yield self.orthogonality(q)
                yield self.ratio(
                    product @ q[:, :count] - q[:, :count] * s**2, max(m, n) * norm(product)
                )
        if "N" not in (job_u, job_vt):
            yield self.ratio(u[:, :count] * s @ adjoint(v[:, :count]) - a, max(m, n) * norm(a))

    gesdd = gesvd
