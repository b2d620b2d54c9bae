#!/usr/bin/env bash
# Builds for Windows, and runs the README's commands and what is particular to Windows under wine.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/expect-status.sh

[[ ${1-} == --built ]] || bash .ci/windows/build.sh
repository=$PWD
bin=$repository/target/windows/bin
scratch=$(mktemp -d)
export WINEPREFIX=$repository/target/windows/prefix WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' \
  WINEPATH="Z:$bin;Z:$scratch/tools" GIT_EXCHANGE=$scratch/git GIT_RELAY=$repository/.ci/windows/git.sh
trap 'wineserver --kill || true; rm -rf "$scratch"' EXIT
mkdir -p "$WINEPREFIX" "$scratch"/{git,tools}
wineserver --persistent
wineboot --init 2>/dev/null
# The stand-in for git knows only drive Z:.
wine reg add 'HKCU\Environment' /f /v TMP /d "Z:${scratch//\//\\}" >/dev/null

windows() { wine "$bin/size-check.exe" "$@" 2>&1; }

# without_backslash COMMAND...: COMMAND must print every path with `/`.
without_backslash() {
  local output
  output=$("$@") || true
  if [[ -z $output ]] || grep -F "\\" <<<"$output"; then
    echo "error: '$*' printed nothing, or a backslash" >&2
    return 1
  fi
}

echo '-- the commands of the README'
expect_status 0 FLASH wine "$bin/xtask.exe" size-check
broken=('examples\heap-stack\broken.elf' -T 'examples\heap-stack\broken.ld')
expect_status 1 'error[load-outside-flash]' wine "$bin/xtask.exe" size-check "${broken[@]}"

echo '-- one separator'
for format in table json markdown github junit; do
  without_backslash windows "${broken[@]}" --format $format
done
without_backslash windows 'examples\missing.elf'

echo '-- a pattern that cmd.exe does not expand'
mkdir -p "$scratch/objects/src"
cd "$scratch/objects"
echo 'int main(void) { return 0; }' | gcc -xc -c - -o src/main.o
echo 'int never_called(void) { return 1; }' | gcc -xc -c - -o src/spare.o
expect_status 0 never_called windows unused 'src\*.o'

echo '-- a batch file on the PATH, and one beside budgets.toml'
mkdir -p "$scratch/project/firmware"
cd "$scratch/project/firmware"
cp "$repository/examples/cortex-m4/link.ld" .
cp "$repository/examples/cortex-m4/firmware.elf" linked.elf
printf '@copy /y linked.elf app.elf\r\n' | tee show.bat >"$scratch/tools/mk.cmd"
budgets() {
  printf '[image.app]\nbuild = ["%s"]\nelf = "app.elf"\nlinker-script = "link.ld"\n' "$1" >budgets.toml
  rm -f app.elf
}
budgets mk
expect_status 0 FLASH windows
budgets show.bat
(cd .. && expect_status 0 FLASH windows --config 'firmware\budgets.toml')

echo '-- --against'
echo app.elf >.gitignore
git init --quiet --initial-branch main ..
git add --all
git -c user.name=ci -c user.email=ci@example.com commit --quiet --no-gpg-sign --message base
expect_status 0 '"delta": 0' windows --against main --format json

echo '-- a network share'
mkdir -p "$WINEPREFIX/dosdevices/unc/server"
ln --symbolic --force --no-target-directory "$repository/examples/cortex-m4" "$WINEPREFIX/dosdevices/unc/server/share"
mkdir "$scratch/elsewhere"
cd "$scratch/elsewhere"
cp "$repository/examples/cortex-m4/firmware.elf" .
windows init firmware.elf -T '\\server\share\link.ld'
grep --fixed-strings '"//server/share/link.ld"' budgets.toml
expect_status 0 FLASH windows
