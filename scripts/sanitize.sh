#!/bin/bash
# Usage: sanitize.sh address|thread [PYTEST_OPTION...]
# Runs the tests on a build with that sanitizer (address brings UBSan too). Run `make test` first.
set -euo pipefail
cd "$(dirname "$0")/.."

case "${1:-}" in
address)
    sanitizers=address,undefined runtime=libasan.so markers='not slow_under_asan'
    build=(unit-tests)
    ;;
thread)
    sanitizers=thread runtime=libtsan.so markers=threads
    build=(LDFLAGS='-Wl,--wrap=dlopen,--wrap=dlclose -fPIC -fvisibility=hidden tests/tsan_dlopen.c')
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

make -s -j"$(nproc)" CC=gcc BUILD="build/$1" SANITIZE="$sanitizers" CFLAGS='-O1 -g1' all fake-cuda "${build[@]}"
# Older runtimes cannot cope with a newer kernel's address randomisation.
setarch --addr-no-randomize .venv/bin/python -m pytest tests -n auto --dist worksteal --build="build/$1" \
    -m "$markers and not uninstrumented" --sanitizer-runtime="$(gcc -print-file-name="$runtime")" "${@:2}"
