name: size-check
description: Installs a release of size-check, and holds the firmware against its budgets.
inputs:
  arguments:
    description: What to give size-check, split at white space.
    default: ""
  working-directory:
    description: The folder of budgets.toml.
    default: "."
  run:
    description: With `false`, size-check is only put on the PATH for later steps.
    default: "true"
  version:
    description: The release's tag. By default the tag that `uses` names, or else the latest release.
    default: ""
  token:
    description: A token that can read the releases of this action's repository.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/install-release.sh"
      env:
        GH_TOKEN: ${{ inputs.token }}
        REPOSITORY: ${{ github.action_repository || github.repository }}
        REFERENCE: ${{ github.action_ref }}
        VERSION: ${{ inputs.version }}
    - if: inputs.run == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # The arguments may hold patterns, which are not for the shell.
      run: set -f && size-check $ARGUMENTS
      env:
        ARGUMENTS: ${{ inputs.arguments }}
