#!/usr/bin/env bash
# Installs the Debian packages that the other steps need and this machine lacks.
set -euo pipefail

missing=()
for package in binutils-arm-none-eabi chromium cmake firefox-esr gcc-arm-none-eabi jq make \
  ninja-build qemu-system-arm qemu-system-x86 clang-19 lld-19 g++ \
  libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib picolibc-arm-none-eabi; do
  if [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>&1) != installed ]]; then
    missing+=("$package")
  fi
done

if ((${#missing[@]})); then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi
