#!/usr/bin/env bash
# The action's first step: puts the release's program for this runner on the PATH.
set -euo pipefail

tag=$VERSION
if [[ -z $tag && $REFERENCE =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
  tag=$REFERENCE
fi

case $RUNNER_OS-$RUNNER_ARCH in
  Linux-X64) ending=x86_64-unknown-linux-gnu.tar.gz ;;
  Linux-ARM64) ending=aarch64-unknown-linux-gnu.tar.gz ;;
  macOS-X64) ending=x86_64-apple-darwin.tar.gz ;;
  macOS-ARM64) ending=aarch64-apple-darwin.tar.gz ;;
  Windows-X64 | Windows-ARM64) ending=x86_64-pc-windows-msvc.zip ;;
  *)
    echo "error: size-check has no release for $RUNNER_OS on $RUNNER_ARCH" >&2
    exit 2
    ;;
esac

folder=size-check-release-$RANDOM
mkdir "$RUNNER_TEMP/$folder"
cd "$RUNNER_TEMP/$folder"
gh release download ${tag:+"$tag"} --repo "$REPOSITORY" --pattern "size-check-*-$ending*"
archive=$(echo size-check-*-"$ending")
case $RUNNER_OS in
  macOS) shasum --algorithm 256 --check "$archive.sha256" ;;
  *) sha256sum --check "$archive.sha256" ;;
esac
case $archive in
  *.zip) unzip -q "$archive" ;;
  *) tar -xzf "$archive" ;;
esac
name=${archive%.tar.gz}
echo "$RUNNER_TEMP/$folder/${name%.zip}" >>"$GITHUB_PATH"
