# Goes in .github/workflows/. It builds the pull request's code, so its token can only read;
# size-comment.yml posts the report.
name: size

on: pull_request

permissions:
  contents: read

concurrency:
  group: size-${{ github.ref }}
  cancel-in-progress: true

jobs:
  size:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The merge base is somewhere in the history.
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

      - name: Check the budgets
        run: >-
          cargo xtask size-check --against "origin/$GITHUB_BASE_REF"
          --format github --report size.md

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: size-report
          path: size.md
          retention-days: 1
