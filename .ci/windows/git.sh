#!/usr/bin/env bash
# The Linux half of git.c. Like Git for Windows, it refuses paths that start with \\?\, and it
# prints a path with its drive and with `/`. Wine's drive Z: is the root folder.
stem=$1
mapfile -d '' arguments <"$stem.arguments"
for index in "${!arguments[@]}"; do
  argument=${arguments[index]}
  case $argument in
    *'\\?\'*) refusal="fatal: cannot use '$argument': Invalid argument" ;;
    [Zz]:[\\/]*) argument=${argument:2} && arguments[index]=${argument//\\//} ;;
  esac
done
if [[ -n ${refusal-} ]]; then
  echo "$refusal" >"$stem.err"
  : >"$stem.out"
  echo 128 >"$stem.done"
else
  git "${arguments[@]}" <"$stem.in" 2>"$stem.err" | sed -E 's#^(worktree )?/#\1Z:/#' >"$stem.out"
  echo "${PIPESTATUS[0]}" >"$stem.done"
fi
mv "$stem.done" "$stem.status"
