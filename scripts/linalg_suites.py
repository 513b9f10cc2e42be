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
NOT_PROMISED: dict[str, str] = {}


def failures(scratch: Path, flags: list[str], **variables: str) -> dict[str, str]:
    report = scratch / "report.xml"
    command = [sys.executable, "-m", "pytest", "--pyargs", "numpy.linalg", "scipy.linalg", "-q"]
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
    print(done.stdout.splitlines()[-1], flush=True)
    return {
        f"{case.get('classname')}.{case.get('name')}": fault.get("message", "")
        for case in ET.parse(report).iter("testcase")
        for fault in case
        if fault.tag in ("failure", "error")
    }


def function_of(test: str) -> str:
    return test.split("[")[0].split("tests.")[-1]


def main() -> None:
    library, flags = Path(sys.argv[1]).resolve() / "libblas.so", sys.argv[2:]
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        trace = scratch / "trace.jsonl"
        settings = {"BLASX_MODE": "gpu", "BLASX_THREADS": "1", "BLASX_TRACE": str(trace)}
        ours = failures(scratch, flags, LD_PRELOAD=str(library), **settings)
        with trace.open() as lines:
            records = map(json.loads, lines)
            routes = Counter(record.get("engine", record["reason"]) for record in records)
        print("Calls:", dict(routes.most_common()))
        names = " or ".join({function_of(test).split(".")[-1] for test in ours})
        plain = failures(scratch, [*flags, "-k", names]) if ours else {}

    added = {test: message for test, message in ours.items() if test not in plain}
    for test, message in added.items():
        excuse = NOT_PROMISED.get(function_of(test))
        print(f"{test}: {excuse or 'FAILS only with blasx: ' + ' '.join(message.split())[:300]}")
    is_good = routes["cusolver"] > 0 and all(function_of(test) in NOT_PROMISED for test in added)
    sys.exit(0 if is_good else 1)


if __name__ == "__main__":
    main()
