# Goes in .github/workflows/, in the place of size.yml: a job for each board of a C firmware, and
# one that merges their reports. Make `size` the required check. size-comment.yml posts its report.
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
  board:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        # If budgets.toml has an image that is not here, the merge fails.
        image: [app-f103, app-f405]
    steps:
      - uses: actions/checkout@v4
        with:
          # The base is somewhere in the history.
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false

      - name: Install the firmware's toolchain
        run: sudo apt-get update && sudo apt-get install -y gcc-arm-none-eabi

      - uses: OWNER/size-check@v0.1.0
        with:
          run: "false"

      # The commits that main has measured, so that the base need not be built.
      - uses: actions/cache/restore@v4
        id: store
        with:
          path: .git/size-check
          key: size-store-${{ matrix.image }}/${{ github.sha }}
          restore-keys: size-store-${{ matrix.image }}/

      - name: Check the budgets
        env:
          SIZE_CHECK_IMAGE: ${{ matrix.image }}
          # A pull request is checked out as a merge, whose first parent is its target.
          SIZE_CHECK_BASE: ${{ github.event.merge_group.base_sha || 'HEAD^' }}
        run: >-
          size-check --image "$SIZE_CHECK_IMAGE" --against "$SIZE_CHECK_BASE"
          --report "size-$SIZE_CHECK_IMAGE.json"

      - uses: actions/cache/save@v4
        if: ${{ !cancelled() && github.event_name == 'push' }}
        with:
          path: .git/size-check
          key: ${{ steps.store.outputs.cache-primary-key }}

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: size-of-${{ matrix.image }}
          path: size-${{ matrix.image }}.json
          overwrite: true
          retention-days: 7

  size:
    needs: board
    # A required check that is skipped counts as passed, so this runs whatever became of the boards.
    if: ${{ always() }}
    runs-on: ubuntu-latest
    steps:
      # For budgets.toml, which says what must be among the reports.
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # If a later step fails before size-check runs, this replaces the last push's verdict.
      - name: Start with no verdict
        run: printf '<!-- size-check -->\nThe size check did not run. Its log says why.\n' >size.md

      - uses: OWNER/size-check@v0.1.0
        with:
          run: "false"

      - uses: actions/download-artifact@v4
        with:
          pattern: size-of-*
          path: size-reports
          merge-multiple: true

      - name: Merge the reports
        run: size-check merge size-reports/*.json --format github --report size.md

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: size-report
          path: size.md
          overwrite: true
          retention-days: 1
