#!/bin/sh
# Stands in for GNU ld while size-check runs a failed build step again. The link goes ahead as it
# was asked for. If it fails, it is repeated into a folder of its own, and still fails.
here=${0%/*/*}
name=${0##*/}

# Prints the first program called $2 in the list of folders $1, other than a stand-in.
find_in() (
    IFS=:
    set -f
    for folder in $1; do
        case $folder in "$here"/*) continue ;; esac
        [ -f "$folder/$2" ] && [ -x "$folder/$2" ] && printf '%s\n' "$folder/$2" && exit 0
    done
    exit 1
)

# This is GCC's own order. The build may use several compilers, each with its own linker.
linker=$(find_in "$COMPILER_PATH" "$name" ||
    { [ -n "$COLLECT_GCC" ] && find_in "$PATH" "$("$COLLECT_GCC" -dumpmachine)-$name"; } ||
    find_in "$PATH" "$name") || exit 127

link=$here/links/$$
mkdir "$link" || exec "$linker" "$@"
LC_ALL=C "$linker" "$@" 2>"$link/errors"
status=$?
cat "$link/errors" >&2
[ $status -eq 0 ] && exit 0

pwd -P >"$link/folder"
printf '%s\n' "$COLLECT_GCC_OPTIONS" >"$link/compiler"
for word; do
    shift
    case $word in
        @*) cat "${word#@}" && echo ;;
        *) printf '"%s"\n' "$word" ;;
    esac >>"$link/arguments"
    # An edited copy takes the place of a script, and nothing is written into the project.
    case $word in
        -T*) option=-T ;;
        --script=*) option=--script= ;;
        *) option= ;;
    esac
    path=${word#"$option"}
    [ -f "$here/scripts/${path##*/}" ] && word=$option$here/scripts/${path##*/}
    case $word in --out-implib=* | --dependency-file=*) word=${word%%=*}=$link/unused ;; esac
    set -- "$@" "$word"
done
LC_ALL=C "$linker" -L "$here/scripts" "$@" --noinhibit-exec --no-fatal-warnings \
    -o "$link/elf" -Map "$link/map" >/dev/null 2>&1
exit $status
