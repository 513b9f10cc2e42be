"""Times an unmodified NumPy program without and with blasx, and says where each call ran."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = Path(__file__).with_name("matmul.py")
SMALL_SIZE = 200
CALLS = 2
LONG_SECONDS = 2  # a call this long on the CPU is worth waiting for CUDA to start

EXPLANATIONS = {
    "large": "large enough to repay the copies",
    "cpu_faster": "too small to repay the copies",
    "not_resident": "too small to repay the copies, unless a matrix recurs",
    "start_up": "too short a program to repay starting CUDA",
    "no_gpu": "no usable GPU (blasx doctor says what is missing)",
}


def timed_calls(size: int, variables: dict[str, str]) -> list[float]:
    command = [sys.executable, str(PROGRAM), str(size), str(CALLS)]
    output = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, check=True)
    return list(json.loads(output.stdout)["seconds"])


def large_size() -> int:
    trial = 2000
    return int(round(trial * (LONG_SECONDS / min(timed_calls(trial, {}))) ** (1 / 3), -2))


def main() -> None:
    library = Path(sys.argv[1]).resolve() / "libblas.so"
    print(f"NumPy's a @ b, plain and with LD_PRELOAD={library}\n")
    print(f"{'n':>6} {'call':>5} {'plain ms':>10} {'blasx ms':>10}  where, and why")
    for size in (SMALL_SIZE, large_size()):
        with tempfile.NamedTemporaryFile("r") as trace:
            plain = timed_calls(size, {})
            ours = timed_calls(size, {"LD_PRELOAD": str(library), "BLASX_TRACE": trace.name})
            records = [json.loads(line) for line in trace]
        for call, (before, after, record) in enumerate(zip(plain, ours, records, strict=True), 1):
            why = EXPLANATIONS.get(record["reason"], record["reason"])
            if record["route"] == "gpu" and call == 1:
                why += "; this call also starts CUDA"
            times = f"{before * 1e3:10.1f} {after * 1e3:10.1f}"
            print(f"{size:6} {call:5} {times}  {record['route'].upper()}: {why}", flush=True)


if __name__ == "__main__":
    main()
