#!/usr/bin/env bash
# Packs a release, and runs the gate outside the checkout from its archive, its wheel and the action.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/expect-status.sh

repository=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
commit=0123456789abcdef0123456789abcdef01234567

cargo build --quiet --workspace
# Optimising would take minutes, and changes nothing that is checked here.
CARGO_TARGET_DIR=$repository/target/trial-release CARGO_PROFILE_RELEASE_OPT_LEVEL=0 \
  CARGO_PROFILE_RELEASE_LTO=false CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16 CARGO_TERM_QUIET=true \
  SIZE_CHECK_SOURCE=https://example.com/size-check#$commit "$repository/target/debug/xtask" dist
dist=$repository/target/trial-release/dist
(cd "$dist" && sha256sum --check ./*.sha256)

cp examples/cortex-m4/{firmware.elf,link.ld} "$scratch"
cd "$scratch"

echo '-- the archive'
tar -xzf "$dist"/*.tar.gz
unpacked=$(echo "$scratch"/size-check-*)
if readelf --program-headers --dynamic "$unpacked/size-check" | grep -E 'INTERP|NEEDED'; then
  echo 'error: the program needs libraries of this machine' >&2
  exit 1
fi
cmp "$repository/LICENSE-MIT" "$unpacked/LICENSE-MIT"
grep --quiet '^==== .*gimli' "$unpacked/LICENSE-THIRD-PARTY"
bash -n "$unpacked/completions/size-check.bash"
"$unpacked/size-check" init --xtask >/dev/null
grep --fixed-strings "git = \"https://example.com/size-check\", rev = \"$commit\"" xtask/Cargo.toml
check_firmware "$unpacked/size-check"

echo '-- the wheel'
python3 -m venv environment
environment/bin/pip install --quiet --no-index --disable-pip-version-check "$dist"/*.whl
cmp environment/bin/size-check "$unpacked/size-check"
check_firmware environment/bin/size-check

echo '-- the action, with a stand-in for gh'
mkdir tools assets
cp "$dist"/* assets
cat >tools/gh <<EOF
#!/usr/bin/env bash
[[ "\${*:1:6}" == 'release download v9.8.7 --repo owner/name --pattern' ]] && cp $scratch/assets/\$7 .
EOF
chmod +x tools/gh
install_release() {
  PATH=$scratch/tools:$PATH RUNNER_OS=Linux RUNNER_ARCH=X64 RUNNER_TEMP=$scratch \
    GITHUB_PATH=$scratch/path REPOSITORY=owner/name REFERENCE=v9.8.7 VERSION='' \
    bash "$repository/.github/install-release.sh"
}
install_release
check_firmware "$(<path)/size-check"
echo damage | tee --append assets/*.tar.gz >/dev/null
expect_status 1 FAILED install_release
