#!/usr/bin/env bash
# The tests that need more than Rust: compilers, linkers, objdump, make and CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/thumb-core.sh

SIZE_CHECK_TEST_GNU=1 cargo test --workspace --tests --no-fail-fast -- --ignored
