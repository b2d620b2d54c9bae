#!/usr/bin/env bash
# Builds size-check.exe and xtask.exe into target/windows/bin, with what they need under wine.
set -euo pipefail
cd "$(dirname "$0")/../.."
source .ci/rust-src.sh

target=x86_64-pc-windows-gnu
out=$PWD/target/windows
library=$(rust_library)
mkdir -p "$out/bin" "$out/startup"
export RUSTC_BOOTSTRAP=1

# Cargo builds the standard library, but not the two startup objects that rustc links it with.
for name in rsbegin rsend; do
  [[ -f $out/startup/$name.o ]] ||
    rustc --target $target --emit obj --cap-lints allow "$library/rtstartup/$name.rs" -o "$out/startup/$name.o"
done
__CARGO_TESTS_ONLY_SRC_ROOT=$library RUSTFLAGS="-Dwarnings -L$out/startup" CARGO_PROFILE_DEV_DEBUG=false \
  cargo build --quiet --locked --workspace --exclude size-check-robustness --exclude size-check-testkit \
  --bins -Zbuild-std --target $target --target-dir "$out"
cp "$out/$target"/debug/{size-check,xtask}.exe "$out/bin"

x86_64-w64-mingw32-gcc -Wall -Werror -shared .ci/windows/random.c -ladvapi32 -o "$out/bin/bcryptprimitives.dll"
x86_64-w64-mingw32-gcc -Wall -Werror .ci/windows/git.c -o "$out/bin/git.exe"
