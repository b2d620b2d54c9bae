# shellcheck shell=bash
# Where the thumb target is not installed, builds its `core` for the tests that call rustc
# themselves, and exports the folder as SIZE_CHECK_THUMB_CORE. Source this from the repository's root.

source .ci/thumb-target.sh
if ((${#thumb_env[@]})); then
  thumb_core=$PWD/target/thumb-core
  mkdir -p "$thumb_core/src"
  echo '#![no_std]' >"$thumb_core/src/lib.rs"
  printf '[package]\nname = "empty"\nedition = "2024"\n[workspace]\n' >"$thumb_core/Cargo.toml"
  env "${thumb_env[@]}" RUSTFLAGS='-Cembed-bitcode=yes -g' cargo build --quiet --release \
    --manifest-path "$thumb_core/Cargo.toml" --target thumbv7em-none-eabihf
  export SIZE_CHECK_THUMB_CORE=$thumb_core/target/thumbv7em-none-eabihf/release/deps
fi
