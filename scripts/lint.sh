#!/bin/bash
# Usage: lint.sh C_FLAGS...
set -euo pipefail
cd "$(dirname "$0")/.."

sources() {
    git ls-files --cached --others --exclude-standard -- "$@"
}

sources '*.c' '*.h' '*.cpp' | xargs clang-format --dry-run --Werror
sources '*.sh' .ci/run | xargs shellcheck
.venv/bin/ruff check --quiet
.venv/bin/ruff format --check --quiet
.venv/bin/mypy --no-error-summary

# This one file needs the toolkit.
cuda_include=${CUDA_HOME:-/usr/local/cuda}/include
c_files=('*.c')
[[ -d $cuda_include ]] || c_files+=(':!tests/unit/check_cuda_headers.c')
{
    sources "${c_files[@]}" | xargs -P "$(nproc)" -I{} clang-tidy --quiet {} -- "$@" -isystem "$cuda_include"
    sources '*.cpp' | xargs -I{} clang-tidy --quiet {} -- -std=c++17
} 2>&1 | { grep -v ' generated\.$' || true; }
