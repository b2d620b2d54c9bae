#!/usr/bin/env bash
# The commands that the README gives a new user.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/expect-status.sh

cargo xtask size-check

expect_status 1 'error[load-outside-flash]' \
  cargo xtask size-check examples/heap-stack/broken.elf -T examples/heap-stack/broken.ld

# Makes the link tests use GNU ld and objcopy as well, and fail if those are missing.
SIZE_CHECK_TEST_GNU=1 cargo test --workspace
