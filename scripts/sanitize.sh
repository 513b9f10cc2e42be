#!/bin/bash
# Usage: sanitize.sh address|thread
# Runs the tests on a build with that sanitizer (address brings UBSan too). Run `make test` first.
set -euo pipefail
cd "$(dirname "$0")/.."

case "${1:-}" in
address)
    sanitizers=address,undefined runtime=libasan.so
    tests='not sweep or (ONCE and (dgemm-NT or dsyrk-LN or (dtrsm and 3-3))) or over-k or xt-trmm or sparse-trsm'
    tests="($tests) and not cblas-c and not cblas-z"
    # These spend their time in the fake's arithmetic.
    tests+=' and not test_large_numpy and not precision_is_lost and not would_lose_precision'
    ;;
thread)
    # The rest have one calling thread, and matrices too small to reach the staging threads.
    sanitizers=thread runtime=libtsan.so
    tests='(test_process or test_stress or idle_release or test_sparse or no_gpu_learns or test_teams or test_engines or test_large_numpy or test_random_calls_in or solvers_from_several or overflows) and not sweep'
    tests+=' and not 900 and not 150-auto and not 240-90'
    ;;
*)
    echo "Usage: $0 address|thread" >&2
    exit 2
    ;;
esac

# Settings and bindings live as long as the process, and Python keeps memory of its own.
export ASAN_OPTIONS=detect_leaks=0
export TSAN_OPTIONS="halt_on_error=1:atexit_sleep_ms=0:suppressions='$PWD/scripts/tsan.supp'"
# OpenBLAS's threads synchronise in ways that the sanitizers cannot see.
export OPENBLAS_NUM_THREADS=1

make -s -j"$(nproc)" CC=gcc BUILD="build/$1" SANITIZE="$sanitizers" all fake-cuda unit-tests
# Older runtimes cannot cope with a newer kernel's address randomisation.
setarch --addr-no-randomize .venv/bin/python -m pytest tests -n auto --dist worksteal --build="build/$1" -m 'not uninstrumented' \
    -k "$tests" --sanitizer-runtime="$(gcc -print-file-name="$runtime")" "${@:2}"
