#!/usr/bin/env bash
# Compiles size-check with the Rust version that Cargo.toml states as its minimum.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/conda-tools.sh

version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
# Its dependencies are a C toolchain, and the machine's own will do.
programs=$(from_conda "rust-$version" --no-deps \
  "rust=$version" "rust-std-$(rustc --print host-tuple)=$version")
export PATH=$programs:$PATH
rustc --version | grep --fixed-strings "rustc $version"
cargo check --locked --package size-check --target-dir "target/check-$version"
