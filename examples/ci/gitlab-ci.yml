# A job for .gitlab-ci.yml. The merge request's test summary shows the findings.
size:
  image: rust:latest
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # The merge base is somewhere in the history.
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
  before_script:
    - rustup target add thumbv7em-none-eabihf
  script:
    # The first is set where the pipeline runs on the result of the merge.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - cargo xtask size-check --against "$base" --report size.xml --report size.md
  artifacts:
    when: always
    paths: [size.md]
    reports:
      junit: size.xml
