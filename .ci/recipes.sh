#!/usr/bin/env bash
# Lints the GitHub recipe. The toolchain tests run its script, and the CMake recipe.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/conda-tools.sh

programs=$(from_conda workflow-linters actionlint shellcheck)
export PATH=$programs:$PATH
actionlint examples/ci/github/*.yml
shellcheck examples/ci/github/*.sh
