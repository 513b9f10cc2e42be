"""For each solver, a call and LAPACK's own measures of its result, in units of rounding."""

import itertools

import blas
import lapack
import numpy as np

THRESHOLD = 30
OPTIONS = {
    "getrs": {"trans": "NTC"},
    "trtrs": {"uplo": "LU", "trans": "NTC", "diag": "NU"},
    "trtri": {"uplo": "LU", "diag": "NU"},
    "gecon": {"norm": "1OI"},
    "trcon": {"norm": "1I", "uplo": "LU", "diag": "NU"},
    "gels": {"trans": "NC"},
    "syev": {"jobz": "VN", "uplo": "LU"},
    "syevd": {"jobz": "VN", "uplo": "LU"},
    "syevr": {"jobz": "VN", "range": "AIV", "uplo": "LU"},
    "sygvd": {"itype": [1, 2, 3], "jobz": "VN", "uplo": "LU"},
    "gesdd": {"jobz": "SAON"},
    "gesvd": {"jobu": "SAON", "jobvt": "SAON"},
} | {op: {"uplo": "LU"} for op in ("potrf", "potrs", "posv", "potri", "pocon", "sytrf", "sysv")}


def variants(op):
    choices = OPTIONS.get(op, {})
    found = [dict(zip(choices, x, strict=True)) for x in itertools.product(*choices.values())]
    return [x for x in found if (x.get("jobu"), x.get("jobvt")) != ("O", "O")]


class Breakdown(Exception):
    """There is no result of ours to measure."""


def norm(a):
    return np.abs(a).sum(axis=0).max(initial=0)


def adjoint(a):
    return a.conj().T


def transposed(a, trans):
    return {"N": a, "T": a.T, "C": adjoint(a)}[trans]


class Trial:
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

    def cholesky(self, a, factor):
        lower = (
            transposed(self.triangle(factor), "N" if self.uplo == "L" else "C") / self.scale**0.5
        )
        return self.ratio(lower @ adjoint(lower) - a, self.n * norm(a))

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
        half = self.triangle(self.call(A=self.on_cpu("potrf", A=self.stored(a * self.scale)).A).A)
        yield self.inverse(a, (half + adjoint(half) - np.diag(np.diag(half))) * self.scale)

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

    def singular_values(self, a, values):
        nothing = {"U": np.zeros((1, 1)), "VT": np.zeros((1, 1)), "jobu": "N", "jobvt": "N"}
        s = self.on_cpu("gesvd", m=self.m, A=a, s=np.zeros(min(a.shape)), **nothing).s
        assert values.min() >= 0 and (np.diff(values) <= 0).all()
        return self.ratio(np.abs(values / self.scale - s).max(keepdims=True), max(a.shape) * s[0])

    def gelsd(self):
        a, rcond = self.general(self.m), 4 * self.eps * max(self.m, self.n)
        result, measure = self.least_squares(a, a, s=np.zeros(min(a.shape)), rcond=rcond)
        yield from (measure, self.singular_values(a, result.s))
        assert abs(result.rank - np.sum(result.s > rcond * result.s[0])) <= (self.n > 50)
        if self.source.kind in ("half_rank", "nearly_full"):
            assert result.rank == np.sum(self.source.spectrum(min(a.shape)))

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

    def syevr(self):
        a, n = self.rounded(self.source.hermitian(self.n)), self.n
        w, given = self.eigenvalues(a), {"il": n // 3 + 1, "iu": n // 2 + 1}
        wanted = slice(n // 3, n // 2 + 1) if self.options["range"] == "I" else slice(n)
        if self.options["range"] == "V":
            ends = np.concatenate([[w[0] - 1], w, [w[-1] + 1]])
            low, high = np.sort(np.argsort(np.diff(ends))[-2:])
            given = {"vl": ends[low : low + 2].mean() * self.scale}
            given["vu"], wanted = ends[high : high + 2].mean() * self.scale, slice(low, high)
        count = len(w[wanted])
        given |= {"Z": np.zeros((n, count)), "w": np.zeros(n), "isuppz": np.zeros(2 * count)}
        result = self.call(A=self.stored(a * self.scale, True), **given)
        self.triangle(result.A)
        assert result.found == count
        if self.options["jobz"] == "V" and self.options["range"] == "A":
            first, last = result.isuppz.reshape(-1, 2).T
            assert ((first >= 1) & (first <= last) & (last <= n)).all()
        yield from self.eigenpairs(a, w[wanted], result.w[:count], result.Z)

    def sygvd(self):
        """B is as hard as A, but for staying definite and of unit size."""
        a, kind = self.rounded(self.source.hermitian(self.n)), self.source.kind
        self.source.kind = kind if kind in ("graded", "identity", "clustered") else "random"
        b = self.to_f64(self.source.hermitian(self.n, True).astype(blas.TYPES[self.letter]))
        given = {"w": np.zeros(self.n), "itype": self.options["itype"]}
        result = self.call(A=self.stored(a * self.scale, True), B=self.stored(b, True), **given)
        w, self.scale = result.w.astype(float) / self.scale, 1
        yield self.cholesky(b, result.B)
        expected = self.on_cpu("sygvd", jobz="N", A=a, B=b, **given).w
        yield self.ratio(np.abs(w - expected)[None], 20 * self.n * np.abs(expected).max())
        if self.options["jobz"] == "V":
            z = self.to_f64(result.A)
            errors = [a @ z - b @ z * w, a @ (b @ z) - z * w, b @ (a @ z) - z * w]
            yield self.ratio(errors[given["itype"] - 1], self.n * norm(a) * norm(z))
            if given["itype"] < 3:
                yield self.ratio(adjoint(z) @ b @ z - np.eye(self.n), 20 * self.n)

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
