# Jobs for the .gitlab-ci.yml of a C firmware: one for each board, one that merges their reports,
# and one that publishes the history. Set SIZE_CHECK_WHEEL to the address of size-check's wheel.
.size-check:
  image: python:3
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # This run fills the store, and is what Code Quality compares a merge request with.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      variables:
        SIZE_CHECK_CACHE: pull-push
  variables:
    # The base is somewhere in the history.
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
    SIZE_CHECK_CACHE: pull
    SIZE_CHECK_STORE: .size-check-store
  before_script:
    - apt-get update && apt-get install -y gcc-arm-none-eabi
    - pip install "$SIZE_CHECK_WHEEL"

size-board:
  extends: .size-check
  stage: build
  parallel:
    matrix:
      # If budgets.toml has an image that is not here, the merge fails.
      - SIZE_CHECK_IMAGE: [app-f103, app-f405]
  cache:
    key: size-store-$SIZE_CHECK_IMAGE
    paths: [.size-check-store]
    policy: $SIZE_CHECK_CACHE
    # Otherwise a merge request cannot read the cache of a protected branch.
    unprotect: true
    when: always
  script:
    # The first is set where the pipeline runs on the result of the merge.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-HEAD^}}
    - size-check --image "$SIZE_CHECK_IMAGE" --against "$base" --report "size-$SIZE_CHECK_IMAGE.json"
  # The next job gives the verdict.
  allow_failure: true
  artifacts:
    when: always
    paths: [size-*.json]

size:
  extends: .size-check
  stage: test
  before_script:
    - pip install "$SIZE_CHECK_WHEEL"
  script:
    - size-check merge size-*.json --report size.xml --report size.codequality.json --report size.md
  artifacts:
    when: always
    paths: [size.md]
    reports:
      codequality: size.codequality.json
      junit: size.xml

pages:
  extends: .size-check
  stage: deploy
  needs: []
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  cache:
    key: size-history
    paths: [.size-check-store]
    when: always
  script:
    # It builds only the commits that the store lacks. The first run builds them all.
    - size-check history -n 100 --report public/index.html
  artifacts:
    paths: [public]
