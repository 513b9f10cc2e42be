"""The calls that the benchmark times."""

import math
import random
from dataclasses import dataclass

OPTIONS = {"gemm": "NN", "syrk": "LN", "symm": "LL", "trmm": "LLNN", "trsm": "LLNN"}
ELEMENT_BYTES = {"s": 4, "d": 8, "c": 8, "z": 16}


@dataclass(frozen=True)
class Case:
    routine: str
    m: int
    n: int
    k: int
    beta: int = 0
    device_memory: str = ""
    pattern: str = ""
    density: float = 1

    @staticmethod
    def square(routine: str, n: int) -> "Case":
        return Case(routine, n, n, n)

    @property
    def size(self) -> int:
        return round(math.pow(self.m * self.n * self.k, 1 / 3))

    @property
    def flops(self) -> float:
        """This count is right only for a gemm on real numbers."""
        return 2 * self.m * self.n * self.k

    @property
    def label(self) -> str:
        shape = self.n if self.m == self.n == self.k else f"{self.m}x{self.n}x{self.k}"
        beta = f", beta = {self.beta}" if self.beta else ""
        cap = f", device_memory = {self.device_memory}" if self.device_memory else ""
        return f"{self.routine} {shape}{beta}{cap}"

    def argument(self, calls: int) -> str:
        fields = (self.routine, OPTIONS[self.routine[1:]], self.m, self.n, self.k, self.beta, calls)
        return ":".join(map(str, fields + ((self.pattern, self.density) if self.pattern else ())))

    def link_bytes(self) -> tuple[float, float]:
        """Returns the fewest bytes that must be uploaded, and downloaded."""
        a, b, c = self.m * self.k, self.k * self.n, self.m * self.n
        by_operation = {"gemm": (a + b, c), "syrk": (a, c / 2)}
        inputs, output = by_operation.get(self.routine[1:], (a / 2 + b, c))
        size = ELEMENT_BYTES[self.routine[0]]
        return size * (inputs + (output if self.beta else 0)), size * output


ALL_SIZES = (512, 1024, 2048, 4096, 7001, 8192, 16384)
SQUARES = {
    **dict.fromkeys(["dgemm", "sgemm", "dtrsm"], ALL_SIZES),
    "zgemm": (4096, 7001, 8192, 16384),
    "dsyrk": (4096, 8192, 16384),
    **dict.fromkeys(["dsymm", "dtrmm"], (4096, 8192)),
}
SHAPES = [
    *(Case.square("dgemm", n) for n in (2048, 4096, 8192)),
    *(Case.square(routine, 8192) for routine in ("sgemm", "dtrsm", "dsyrk")),
    Case("dgemm", 100000, 512, 512),
    Case("dgemm", 512, 512, 200000),
    Case("dgemm", 16384, 16384, 256, beta=1),
    Case("dsyrk", 512, 512, 200000),
    Case.square("dgemm", 16384),
    Case("dgemm", 16384, 16384, 16384, device_memory="2G"),
]
# This needs 56 GiB on the host, and as much on the GPU to measure the floor.
LARGE = [Case.square("dgemm", 50000)]
DEVICE_GROUP_CASE = Case.square("dgemm", 32768)


def seeded_shapes(count: int) -> list[Case]:
    """Sizes are log-uniform from 8 to 8192. A third are square, and most of the rest are thin."""
    rng = random.Random(1)
    shapes = []
    for _ in range(count):
        routine = rng.choice(
            ["dgemm", "dgemm", "sgemm", "cgemm", "dtrsm", "dsyrk", "dsymm", "strmm"]
        )
        m, n, k = (round(2 ** rng.uniform(3, 13)) for _ in range(3))
        if rng.random() < 1 / 3:
            m = k = n
        m = n if routine == "dsyrk" else m
        k = k if routine[1:] in ("gemm", "syrk") else m
        shapes.append(Case(routine, m, n, k))
    return shapes
