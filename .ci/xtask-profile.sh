# shellcheck shell=bash disable=SC2034
# Sets xtask_profile to the variables with which any cargo build is like a firmware's xtask's, and
# goes to one folder. The steps then compile size-check's dependencies once between them.
# Source this from the repository's root.

xtask_target=$PWD/target/as-xtask
xtask_profile=(
  "CARGO_TARGET_DIR=$xtask_target"
  CARGO_PROFILE_DEV_DEBUG=false
  CARGO_PROFILE_DEV_DEBUG_ASSERTIONS=false
  CARGO_PROFILE_DEV_INCREMENTAL=false
  RUSTFLAGS=-Cdebuginfo=0
)
