# Goes in .github/workflows/. It publishes the firmware's size over main's commits as the
# repository's GitHub Pages site, whose source must be set to "GitHub Actions".
name: size history

on:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: size-history

jobs:
  measure:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false

      - name: Install the firmware's toolchain
        run: sudo apt-get update && sudo apt-get install -y gcc-arm-none-eabi

      - uses: OWNER/size-check@v0.1.0
        with:
          run: "false"

      - uses: actions/cache/restore@v4
        id: store
        with:
          path: .git/size-check
          key: size-history-${{ github.sha }}
          restore-keys: size-history-

      # It builds only the commits that the store lacks. The first run builds them all.
      - name: Measure the commits
        timeout-minutes: 300
        run: size-check history -n 100 --report public/index.html

      # Also after a timeout, so that the next run goes on from there.
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: .git/size-check
          key: ${{ steps.store.outputs.cache-primary-key }}

      - uses: actions/upload-pages-artifact@v3
        with:
          path: public

  publish:
    needs: measure
    runs-on: ubuntu-latest
    permissions:
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.page.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@v4
        id: page
