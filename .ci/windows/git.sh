#!/usr/bin/env bash
# The Linux half of git.c. Like Git for Windows, it refuses paths that start with \\?\, and it
# prints a path with its drive and with `/`. Wine's drive Z: is the root folder.
stem=$1
mapfile -d '' arguments <"$stem.arguments"
to_linux() {
  local -n text=$1
  case $text in
    *'\\?\'*) refusal="fatal: cannot use '$text': Invalid argument" ;;
    [Zz]:[\\/]*) text=${text:2} && text=${text//\\//} ;;
  esac
}
for index in "${!arguments[@]}"; do
  to_linux "arguments[$index]"
done
for name in "${!GIT_@}"; do
  to_linux "$name"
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
