# shellcheck shell=bash

# Prints the folder with the sources of Rust's own libraries, from conda-forge, since rustup may be
# unable to fetch them. Call this from the repository's root.
rust_library() {
  local version prefix
  version=$(rustc --version | cut -d ' ' -f 2)
  prefix=$PWD/target/rust-src-$version
  if [[ ! -d $prefix/lib/rustlib/src ]]; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "rust-src=$version" >&2 ||
      return
  fi
  echo "$prefix/lib/rustlib/src/rust/library"
}
