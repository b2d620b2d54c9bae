#!/usr/bin/env bash
# Formatting and lints for the host workspace.
set -euxo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
cargo fmt --manifest-path fuzz/Cargo.toml --check
cargo clippy --locked --workspace --all-targets -- -D warnings
# Dev-dependencies can switch on features that a user's build lacks; this build leaves them out.
cargo check --locked --workspace
RUSTDOCFLAGS='-D warnings' cargo doc --locked --workspace --no-deps --lib
