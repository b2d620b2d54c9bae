#!/usr/bin/env bash
# Gets size-check in each of the ways that a user does, and runs the gate outside the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/expect-status.sh
source .ci/xtask-profile.sh

repository=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
install=(cargo install --quiet --debug --target host-tuple)
export "${xtask_profile[@]}"
crates=(size-check{,-analysis,-base,-budget,-elf,-linker,-report})

# Cargo takes a git source never to change, and would install what an earlier run compiled.
cargo clean --quiet --target host-tuple "${crates[@]/#/--package=}"

# What git would commit now, as a repository of its own.
mkdir "$scratch/origin"
git ls-files -z --cached --others --exclude-standard |
  tar --null --files-from - --ignore-failed-read -c | tar -C "$scratch/origin" -x
cd "$scratch/origin"
git init --quiet
git add --all
git -c user.name=ci -c user.email=ci@example.com commit --quiet --no-gpg-sign --message snapshot

mkdir "$scratch/firmware"
cp "$repository"/examples/cortex-m4/{firmware.elf,link.ld} "$scratch/firmware"

echo '-- cargo install --git'
cd "$scratch/firmware"
"${install[@]}" --locked --root "$scratch/from-git" --git "file://$scratch/origin" size-check
"$scratch/from-git/bin/size-check" init >/dev/null
check_firmware "$scratch/from-git/bin/size-check"

echo '-- cargo package'
cd "$scratch/origin"
cargo package --quiet --locked --workspace --no-verify --target-dir "$scratch/packaged"
mkdir "$scratch/crates"
patches=()
for name in "${crates[@]}"; do
  mkdir "$scratch/crates/$name"
  tar -C "$scratch/crates/$name" --strip-components 1 --touch \
    -xf "$scratch/packaged/package/$name"-[0-9]*.crate
  cmp LICENSE-MIT "$scratch/crates/$name/LICENSE-MIT"
  cmp LICENSE-APACHE "$scratch/crates/$name/LICENSE-APACHE"
  if [[ $name != size-check ]]; then
    patches+=(--config "patch.crates-io.$name.path='$scratch/crates/$name'")
  fi
done
cd "$scratch/firmware"
"${install[@]}" "${patches[@]}" --root "$scratch/from-package" --path "$scratch/crates/size-check"
check_firmware "$scratch/from-package/bin/size-check"

echo '-- an xtask that depends on the git URL'
"$scratch/from-git/bin/size-check" init --xtask
grep --fixed-strings "git = \"file://$scratch/origin\", rev = " xtask/Cargo.toml
check_firmware cargo xtask size-check
