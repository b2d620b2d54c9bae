#!/usr/bin/env bash
# Posts a Markdown report as the one size comment of the pull request that it is about.
#
# The pull request's own code wrote the report, so it is only ever text here. Which pull request
# gets it follows from what GitHub says of the run: HEAD_REPOSITORY, HEAD_BRANCH and HEAD_SHA.
set -euo pipefail

report=$1
export MARKER='<!-- size-check -->'
longest_comment=65536

if [[ -L $report || ! -f $report || $(head -n 1 "$report") != "$MARKER" ]] ||
  (($(wc -c <"$report") > longest_comment)); then
  echo "error: $report is not a report of size-check" >&2
  exit 1
fi

# The event's own list of pull requests is empty for a fork.
numbers=$(
  gh api --method GET "repos/$GITHUB_REPOSITORY/pulls" \
    -f state=open -f "head=${HEAD_REPOSITORY%%/*}:$HEAD_BRANCH" --paginate |
    jq '.[] | select(.head.sha == env.HEAD_SHA and .head.repo.full_name == env.HEAD_REPOSITORY)
      | .number'
)
if [[ -z $numbers ]]; then
  echo "No open pull request is at $HEAD_SHA any more."
fi

for number in $numbers; do
  earlier=$(
    gh api --paginate "repos/$GITHUB_REPOSITORY/issues/$number/comments" |
      jq --slurp 'first(.[][]
        | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id)'
  )
  if [[ -n $earlier ]]; then
    request=(PATCH "repos/$GITHUB_REPOSITORY/issues/comments/$earlier")
  else
    request=(POST "repos/$GITHUB_REPOSITORY/issues/$number/comments")
  fi
  jq --raw-input --slurp '{body: .}' <"$report" | gh api --method "${request[@]}" --input - --silent
done
