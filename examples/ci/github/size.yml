# Goes in .github/workflows/. It builds the pull request's code, so its token can only read;
# size-comment.yml posts the report.
name: size

on:
  pull_request:
  merge_group:
  # A pull request can read only the caches that a run on its base branch saved.
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: size-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  size:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The base is somewhere in the history.
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false

      # If a later step fails before size-check runs, this replaces the last push's verdict.
      - name: Start with no verdict
        run: printf '<!-- size-check -->\nThe size check did not run. Its log says why.\n' >size.md

      - name: Install the firmware's toolchain
        run: rustup target add thumbv7em-none-eabihf

      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/git
            ~/.cargo/registry
            xtask/target
          key: xtask-${{ runner.os }}-${{ hashFiles('xtask/Cargo.lock') }}

      # The commits that main has measured, so that the base need not be built.
      - uses: actions/cache/restore@v4
        id: store
        with:
          path: .git/size-check
          key: size-store-${{ github.sha }}
          restore-keys: size-store-

      - name: Check the budgets
        env:
          # A pull request is checked out as a merge, whose first parent is its target.
          SIZE_CHECK_BASE: ${{ github.event.merge_group.base_sha || 'HEAD^' }}
        run: cargo xtask size-check --against "$SIZE_CHECK_BASE" --format github --report size.md

      - uses: actions/cache/save@v4
        if: ${{ !cancelled() && github.event_name == 'push' }}
        with:
          path: .git/size-check
          key: ${{ steps.store.outputs.cache-primary-key }}

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: size-report
          path: size.md
          retention-days: 1
