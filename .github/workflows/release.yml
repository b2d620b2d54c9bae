name: release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup default stable
      - run: cargo xtask dist
        env:
          # What the released program's `init --xtask` depends on.
          SIZE_CHECK_SOURCE: ${{ github.server_url }}/${{ github.repository }}#${{ github.sha }}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.x"
      - name: Try the wheel, and hold its version against the tag
        run: |
          pip install target/dist/*.whl
          test "$(size-check --version)" = "size-check ${GITHUB_REF_NAME#v}"
          size-check examples/cortex-m4/firmware.elf -T examples/cortex-m4/link.ld
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes "CHANGELOG.md in each archive says what changed."
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  pypi:
    if: vars.PUBLISH_TO_PYPI == 'true'
    needs: release
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: all
          merge-multiple: true
      - run: mkdir dist && mv all/*.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1
