#!/usr/bin/env bash
# Checks that the code and its tests compile for macOS.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/conda-tools.sh

target=aarch64-apple-darwin
# conda-forge has this target's library for only some versions of Rust.
version=1.94.0
programs=$(from_conda "rust-$version" --no-deps \
  "rust=$version" "rust-std-$(rustc --print host-tuple)=$version" "rust-std-$target=$version")
export PATH=$programs:$PATH
cargo check --locked --workspace --all-targets --target $target --target-dir target/check-macos
