# shellcheck shell=bash disable=SC2034
# Sets thumb_env to the variables that let cargo build for thumbv7em-none-eabihf: none where the
# target is installed. Elsewhere cargo builds `core`. Source this from the repository's root.

source .ci/rust-src.sh
thumb_env=()
if [[ ! -d $(rustc --print target-libdir --target thumbv7em-none-eabihf) ]]; then
  library=$(rust_library)
  thumb_env=(RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=core "__CARGO_TESTS_ONLY_SRC_ROOT=$library")
fi
