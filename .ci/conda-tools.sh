# shellcheck shell=bash

# from_conda NAME PACKAGE...: prints the folder of programs that Debian lacks, once they are
# installed under target/. Call this from the repository's root.
from_conda() {
  local prefix=$PWD/target/$1
  shift
  if [[ ! -d $prefix/bin ]]; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >&2 || return
  fi
  echo "$prefix/bin"
}
