#!/usr/bin/env bash
# Lints the Rust example, and uses its xtask as the firmware's developer would.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/expect-status.sh
source .ci/thumb-target.sh
source .ci/xtask-profile.sh

# The steps edit a copy, at the example's own depth so that its path to size-check holds.
copy=target/rust-firmware
mkdir -p "$copy"
tar -C examples/rust-firmware --exclude target -c . | tar -C "$copy" -x
# Pins the xtask's dependencies to the versions that the workspace is tested with.
cp Cargo.lock "$copy/xtask/"
mkdir -p "$xtask_target"
ln --symbolic --force --no-target-directory "$xtask_target" "$copy/xtask/target"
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
# Unlike `cargo clippy`, this leaves the dependencies compiled for the runs below.
env "${xtask_profile[@]}" RUSTC_WORKSPACE_WRAPPER=clippy-driver \
  cargo rustc --quiet --manifest-path xtask/Cargo.toml --target host-tuple -- -D warnings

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

echo '-- init'
rm budgets.toml
expect_status 0 FLASH env "${thumb_env[@]}" "$xtask_target"/*/debug/xtask size-check init
grep --line-regexp 'linker-script = "link.x"' budgets.toml
