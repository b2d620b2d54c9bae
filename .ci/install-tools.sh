#!/usr/bin/env bash
# Installs the packages that the other steps need and this machine lacks.
set -euo pipefail

missing=()
for package in binutils-arm-none-eabi chromium cmake firefox-esr gcc-arm-none-eabi jq make \
  ninja-build qemu-system-arm qemu-system-x86 clang-19 lld-19 g++ python3-venv \
  gcc-mingw-w64-x86-64-win32 wine wine64 \
  libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib picolibc-arm-none-eabi; do
  if [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>&1) != installed ]]; then
    missing+=("$package")
  fi
done

if ((${#missing[@]})); then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

# Debian's esptool is too old to know today's chips.
if ! command -v esptool >/dev/null; then
  python3 -m venv /opt/esptool
  /opt/esptool/bin/pip install --quiet 'esptool>=5,<6'
  ln -s /opt/esptool/bin/esptool /usr/local/bin/esptool
fi
