# shellcheck shell=bash

# expect_status STATUS TEXT COMMAND...: COMMAND must exit with STATUS and print TEXT.
expect_status() {
  local expected=$1 text=$2 output status=0
  shift 2
  output=$("$@") || status=$?
  printf '%s\n' "$output"
  if ((status != expected)); then
    echo "error: '$*' exited with $status, not $expected" >&2
    return 1
  fi
  if [[ $output != *"$text"* ]]; then
    echo "error: '$*' did not print '$text'" >&2
    return 1
  fi
}
