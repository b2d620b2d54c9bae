#!/usr/bin/env bash
# Lints the Rust example, and uses its xtask as the firmware's developer would.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/expect-status.sh
source .ci/thumb-target.sh

# The steps edit a copy, at the example's own depth so that its path to size-check holds.
copy=target/rust-firmware
mkdir -p "$copy"
tar -C examples/rust-firmware --exclude target -c . | tar -C "$copy" -x
# Pins the xtask's dependencies to the versions that the workspace is tested with.
cp Cargo.lock "$copy/xtask/"
cd "$copy"

# Only the firmware's build may see thumb_env: the xtask needs the installed std.
echo '[defaults.env]' >>budgets.toml
for variable in "${thumb_env[@]}"; do
  echo "${variable%%=*} = '${variable#*=}'" >>budgets.toml
done

echo '-- lints'
cargo fmt --check
cargo fmt --check --manifest-path xtask/Cargo.toml
env "${thumb_env[@]}" cargo clippy --locked --release --all-targets -- -D warnings
cargo clippy --manifest-path xtask/Cargo.toml --target host-tuple --all-targets -- -D warnings

echo '-- cargo build --workspace'
env "${thumb_env[@]}" cargo build --locked --release --workspace

echo '-- link arguments under [target]'
grep --quiet '^\[target\.' .cargo/config.toml
expect_status 0 FLASH cargo xtask size-check

echo '-- link arguments under [build]'
sed --in-place '/^\[target\./d' .cargo/config.toml
expect_status 0 FLASH cargo xtask size-check

echo '-- over budget'
sed --in-place 's/^FLASH = .*/FLASH = { max = "1K" }/' budgets.toml
expect_status 1 'error[over-budget]' cargo xtask size-check
