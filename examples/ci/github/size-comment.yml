# Goes in .github/workflows/, and size-comment.sh in .github/. GitHub runs both from the default
# branch. This job can write to pull requests, so it must never check out or run their code.
name: size comment

on:
  workflow_run:
    workflows: [size]
    types: [completed]

permissions:
  actions: read
  contents: read
  pull-requests: write

# Two runs at once would each find no comment, and each add one.
concurrency:
  group: >-
    size-comment-${{ github.event.workflow_run.head_repository.id
    }}-${{ github.event.workflow_run.head_branch }}

jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          sparse-checkout: .github
          persist-credentials: false

      # Outside the checkout, where the artifact's files could replace the script.
      - uses: actions/download-artifact@v4
        with:
          name: size-report
          path: ${{ runner.temp }}/size-report
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}

      - name: Post the report
        env:
          GH_TOKEN: ${{ github.token }}
          HEAD_REPOSITORY: ${{ github.event.workflow_run.head_repository.full_name }}
          HEAD_BRANCH: ${{ github.event.workflow_run.head_branch }}
          HEAD_SHA: ${{ github.event.workflow_run.head_sha }}
        run: bash .github/size-comment.sh "$RUNNER_TEMP/size-report/size.md"
