"""The table at exit, the same from traces, and ranges for a profiler."""

import json
import re
import shutil
import sys

import pytest
from harness import HERE


def rows_of(report):
    return {tuple(line.split()[:2]): line.split()[2:] for line in report.splitlines()}


def test_the_table_at_exit(shim, product):
    result = shim.run(product, 5, 5, 150, 150, min_size=100, gpus=0, report="stderr", quiet=False)
    rows = rows_of(result.stderr)
    assert result.stderr.startswith("blasx: 4 calls took")
    assert rows["dgemm", "cpu"][0] == "2"
    calls, _, gigabytes, _, of_floor, _ = rows["dgemm", "gpu"]
    assert (calls, gigabytes, of_floor[-1]) == ("2", "0.001", "%")
    waited = float(re.search(r"start-up +(\S+) waited", result.stderr)[1])
    assert abs(waited - result.total("start_up_seconds")) < 0.001
    assert result.total("start_up_seconds") > 0
    assert "GPU 0 did 100%" in result.stderr
    assert "On the CPU as small: 2 calls" in result.stderr
    assert re.search(r"CPU library: .*openblas", result.stderr)


@pytest.fixture
def schedule(shim, program, manual_clock):
    def report_of(scenario):
        caller = program("schedule.c", program("schedule.c", "-shared", "-DLIBRARY"))
        options = {"also": [manual_clock], "mode": "cpu", "quiet": False}
        return shim.command("run", "--report", caller, scenario, **options).stderr

    return report_of


def seconds_in(report):
    """Each row's calls and seconds, and the first line's two times."""
    rows = re.findall(r"^(\w+) +cpu +(\d+) +([\d.]+)", report, re.MULTILINE)
    times = re.match(r"blasx: \d+ calls took (\S+) s of (\S+) s", report).groups()
    table = {name: (int(calls), round(float(seconds), 2)) for name, calls, seconds in rows}
    return table, [round(float(seconds), 2) for seconds in times]


@pytest.mark.uninstrumented
def test_threads_share_wall_time_and_a_nested_call_counts_once(shim, schedule):
    report = schedule("threads_and_nesting")
    table = {"dgemm": (5, 3), "dgetrf": (2, 1)}
    assert seconds_in(report) == (table, [4, 5])
    assert "took 80% of the time" in report
    assert report.endswith("s. Remove mode = cpu.\n")
    trace = (shim.scratch / "trace.jsonl").rename(shim.scratch / "kept")
    assert seconds_in(shim.command("report", trace).stdout) == (table, [4, 4])


@pytest.mark.uninstrumented
def test_routines_that_are_not_covered_are_timed_and_named(schedule):
    report = schedule("uncovered")
    assert seconds_in(report) == ({"dgemm": (1, 1), "dtgsyl": (1, 2)}, [3, 3])
    assert "On the CPU as not_covered: 1 calls" in report
    assert report.splitlines()[-1].startswith("The largest cost is dtgsyl, which is not covered")


@pytest.mark.uninstrumented
def test_workers_that_never_exit_are_in_their_parents_report(schedule):
    report = schedule("workers")
    assert seconds_in(report) == ({"dgemm": (2, 2)}, [2, 2])
    assert "Forked processes included: 2." in report


@pytest.mark.uninstrumented
def test_timing_a_routine_does_not_change_its_result(shim):
    command = sys.executable, HERE / "clients/uncovered_calls.py"
    timed = shim.command("run", "--report", "--mode=cpu", *command, quiet=False)
    assert timed.stdout == shim.run(*command, preload=False).stdout
    assert {"dgges", "dggev", "zuncsd"} <= set(seconds_in(timed.stderr)[0])


def test_explain_knows_a_routine_that_is_not_covered(shim):
    for name in ("dggev", "ZHPTRF", "dznrm2"):
        assert f"{name} is not covered" in shim.command("explain", name, 100).stdout
    assert "dcopy never runs on a GPU" in shim.command("explain", "dcopy", 100).stdout
    assert "needs a routine" in shim.command("explain", "dgeevy", status=2, quiet=False).stderr


def test_no_table_without_calls(shim):
    assert not shim.run("true", report="stderr").stderr


def test_traces_give_the_same_table_even_while_they_are_being_written(shim, product):
    result = shim.run(
        product, 5, 150, 160, min_size=100, trace="kept", report="stderr", quiet=False
    )
    with (shim.scratch / "kept").open("a") as trace:
        trace.write('{"routine":"dgemm","rou')
    again = shim.command("report", "kept")
    assert again.stdout.splitlines()[1:-1] == result.stderr.splitlines()[1:-1]
    assert rows_of(shim.command("report", "kept", "kept").stdout)["dgemm", "gpu"][0] == "4"


def test_lines_that_are_not_a_traces_are_named_and_left_out(shim, product):
    shim.run(product, 5, trace="kept")
    with (shim.scratch / "kept").open("a") as trace:
        trace.write("hello\n")
    result = shim.command("report", "kept", quiet=False)
    assert "kept:2: not a line of a trace" in result.stderr
    assert "1 calls" in result.stdout


def test_with_no_gpu_it_says_whether_one_would_help(shim, product, slow_cpu):
    options = {"also": slow_cpu, "report": "stderr", "quiet": False, "CUDA_VISIBLE_DEVICES": ""}
    shares = [
        int(re.search(r"took (\d+)% of the time, so one could give at most", report)[1])
        for report in (shim.run(product, *sizes, **options).stderr for sizes in ([140] * 3, [9]))
    ]
    assert shares[0] > 50
    assert shares[1] == 0


def test_each_process_reports_its_own_calls(shim, program):
    shim.run(
        program("process_life.c"), "fork_between_calls", report="table.%p", OPENBLAS_NUM_THREADS=1
    )
    counts = [path.read_text().split()[1] for path in shim.scratch.glob("table.*")]
    assert sorted(counts) == ["1", "2"]


def test_a_report_that_cannot_be_written_goes_to_stderr(shim, product):
    result = shim.run(product, 5, report="/no/such/table", quiet=False)
    assert "No such file" in result.stderr
    assert "1 calls took" in result.stderr


def test_text_in_the_trace_is_escaped(shim, program):
    name = shim.scratch / 'a"b\\c\x1b\u00e9\udcff.so'
    shutil.copy(program("talking_blas.c", "-shared"), name)
    result = shim.run(program("product.c", name), 5)
    assert result.trace[0]["cpu_library"] == str(name).replace("\udcff", "\ufffd")


def test_lines_from_many_threads_and_processes_stay_whole(shim, program):
    script = f"for i in 1 2 3 4; do {program('process_life.c')} threads & done; wait"
    result = shim.run("sh", "-c", script, trace="stderr", quiet=False)
    assert len([json.loads(line) for line in result.stderr.splitlines()]) == 4 * 24


def test_a_profiler_gets_a_range_for_each_offloaded_call(shim, product):
    shim.needs_fake()
    assert shim.run(product, 30, min_size=20).stdout == ""
    result = shim.run(product, 5, 30, min_size=20, NVTX_INJECTION64_PATH="profiler.so")
    assert result.stdout == "push blasx dgemm 30x30x30\npop\n"
