#!/usr/bin/env bash
# Lints the workflows and the CI recipes, and plays the recipes' jobs on a small firmware. The
# toolchain tests run the comment script and the CMake recipe.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/conda-tools.sh

programs=$(from_conda recipe-tools actionlint shellcheck check-jsonschema pyyaml)
PATH=$programs:$PATH actionlint examples/ci/github/*.yml .github/workflows/*.yml
"$programs/shellcheck" examples/ci/github/*.sh .github/*.sh
"$programs/check-jsonschema" --builtin-schema vendor.github-actions action.yml
"$programs/check-jsonschema" --builtin-schema vendor.gitlab-ci examples/ci/gitlab-*.yml

cargo build --locked --workspace --bin size-check
"$programs/python" -B .ci/play_recipes.py target/debug/size-check
