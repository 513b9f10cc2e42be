"""For each solver, a call and LAPACK's own measures of its result, in units of rounding."""

import itertools

import lapack

from .indefinite import Indefinite
from .linear import Linear
from .nonsymmetric import Nonsymmetric
from .orthogonal import Orthogonal
from .spectral import Spectral

THRESHOLD = 30
SOME_VALUES = {"jobz": "VN", "range": "AIV", "uplo": "LU"}
# `fixed` is not an argument: it says whether jpvt marks some columns to come first.
OPTIONS = {
    "getrs": {"trans": "NTC"},
    "trtrs": {"uplo": "LU", "trans": "NTC", "diag": "NU"},
    "trtri": {"uplo": "LU", "diag": "NU"},
    "gecon": {"norm": "1OI"},
    "trcon": {"norm": "1I", "uplo": "LU", "diag": "NU"},
    "geqp3": {"fixed": [False, True]},
    "ormqr": {"side": "LR", "trans": "NC"},
    "gels": {"trans": "NC"},
    "gelsy": {"fixed": [False, True]},
    "syev": {"jobz": "VN", "uplo": "LU"},
    "syevd": {"jobz": "VN", "uplo": "LU"},
    "syevr": SOME_VALUES,
    "syevx": SOME_VALUES,
    "sygv": {"itype": [1, 2, 3], "jobz": "VN", "uplo": "LU"},
    "sygvd": {"itype": [1, 2, 3], "jobz": "VN", "uplo": "LU"},
    "sygvx": {"itype": [1, 2, 3]} | SOME_VALUES,
    "geev": {"jobvl": "VN", "jobvr": "VN"},
    "gees": {"jobvs": "VN", "sort": "NS"},
    "gesdd": {"jobz": "SAON"},
    "gesvd": {"jobu": "SAON", "jobvt": "SAON"},
}


def variants(op):
    choices = OPTIONS.get(op, {"uplo": "LU"} if "uplo" in lapack.SIGNATURES[op] else {})
    found = [dict(zip(choices, x, strict=True)) for x in itertools.product(*choices.values())]
    return [x for x in found if (x.get("jobu"), x.get("jobvt")) != ("O", "O")]


class Trial(Linear, Indefinite, Orthogonal, Spectral, Nonsymmetric):
    """Has a method for each of lapack.SIGNATURES, which yields the measures."""
