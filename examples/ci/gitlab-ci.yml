# A job for .gitlab-ci.yml. The merge request shows errors and warnings under Code Quality, and
# errors in its test summary.
size:
  image: rust:latest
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
  cache:
    key: size-store
    paths: [.size-check-store]
    policy: $SIZE_CHECK_CACHE
    # Otherwise a merge request cannot read the cache of a protected branch.
    unprotect: true
    when: always
  before_script:
    - rustup target add thumbv7em-none-eabihf
  script:
    # The first is set where the pipeline runs on the result of the merge.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-HEAD^}}
    - cargo xtask size-check --against "$base"
      --report size.xml --report size.codequality.json --report size.md
  artifacts:
    when: always
    paths: [size.md]
    reports:
      codequality: size.codequality.json
      junit: size.xml
