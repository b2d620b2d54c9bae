#!/usr/bin/env bash
# Checks the types of the HTML report's script, and tests the report in headless Chromium and Firefox.
# Needs Node.js 20 or newer, and npm.
set -euxo pipefail
cd "$(dirname "$0")/browser"

npm ci --no-audit --no-fund --ignore-scripts
npx tsc
node --test --test-reporter=spec all.js
