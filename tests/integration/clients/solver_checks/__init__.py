"""For each solver, a call and LAPACK's own measures of its result, in units of rounding."""

import itertools

from .indefinite import Indefinite
from .linear import Linear
from .orthogonal import Orthogonal
from .spectral import Spectral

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


class Trial(Linear, Indefinite, Orthogonal, Spectral):
    """Has a method for each of lapack.SIGNATURES, which yields the measures."""
