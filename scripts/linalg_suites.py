"""Usage: linalg_suites.py BUILD [PYTEST_FLAGS...]

Runs the installed numpy.linalg and scipy.linalg tests with `mode = gpu`, and runs any that fail
again without blasx. It fails if one then passes, unless what it asserts is no promise of LAPACK's.
"""

import json
import os
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from collections import Counter
from pathlib import Path

# Each test's name, and what it takes for granted.
DESTROYS_A = "it wants A changed, where LAPACK leaves its contents unspecified"
NOT_PROMISED = {
    "test_basic.TestLstsq.test_overwrite": DESTROYS_A,
    "test_decomp.TestEig.test_overwrite_reg": DESTROYS_A,
    "test_decomp.TestSVD_GESDD.test_overwrite": DESTROYS_A,
    "test_decomp.TestSVD_GESVD.test_overwrite": DESTROYS_A,
}


def failures(scratch: Path, flags: list[str], **variables: str) -> dict[str, str]:
    report = scratch / "report.xml"
    command = [sys.executable, "-m", "pytest", "--pyargs", "numpy.linalg", "scipy.linalg", "-q"]
    command += ["--capture=sys"]  # so that our warnings get through
    command += ["-m", "not slow and not xslow", "-p", "no:cacheprovider", f"--junitxml={report}"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | variables
    done = subprocess.run(
        [*command, *flags],
        cwd=scratch,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode not in (0, 1):
        sys.exit(done.stdout + done.stderr)
    warnings = [line for line in done.stderr.splitlines() if line.startswith("blasx: ")]
    print(*warnings, done.stdout.splitlines()[-1], sep="\n", flush=True)
    return {
        f"{case.get('classname')}.{case.get('name')}": fault.get("message", "")
        for case in ET.parse(report).iter("testcase")
        for fault in case
        if fault.tag in ("failure", "error")
    }


def function_of(test: str) -> str:
    return test.split("[")[0].split("tests.")[-1]


def count_routes(trace: Path) -> Counter[str]:
    routes: Counter[str] = Counter()
    with trace.open() as lines:
        for record in map(json.loads, lines):
            if record["reason"] == "gpu_failed" and routes["gpu_failed"] < 3:
                print("A GPU failed:", record)
            routes[record.get("engine", record["reason"])] += 1
    print("Calls:", dict(routes.most_common()))
    return routes


def main() -> None:
    library, flags = Path(sys.argv[1]).resolve() / "libblas.so", sys.argv[2:]
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        trace = scratch / "trace.jsonl"
        settings = {"BLASX_MODE": "gpu", "BLASX_THREADS": "1", "BLASX_TRACE": str(trace)}
        ours = failures(scratch, flags, LD_PRELOAD=str(library), **settings)
        routes = count_routes(trace)
        names = " or ".join({function_of(test).split(".")[-1] for test in ours})
        plain = failures(scratch, [*flags, "-k", names]) if ours else {}

    added = {function_of(test): message for test, message in ours.items() if test not in plain}
    for name, message in added.items():
        print(f"{name} fails only with blasx: {NOT_PROMISED.get(name, message)}")
    is_good = routes["cusolver"] and not routes["gpu_failed"] and set(added) <= set(NOT_PROMISED)
    sys.exit(0 if is_good else 1)


if __name__ == "__main__":
    main()
