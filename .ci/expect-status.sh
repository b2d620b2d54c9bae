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

# check_firmware COMMAND...: COMMAND must pass, fail and explain in a firmware's folder.
check_firmware() {
  expect_status 0 FLASH "$@"
  expect_status 1 'error[over-budget]' "$@" --max FLASH=100
  expect_status 0 'Fix:' "$@" explain over-budget >/dev/null
}
