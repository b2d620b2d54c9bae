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
    - >-
      cargo xtask size-check --against "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      --report size.xml --report size.md
  artifacts:
    when: always
    paths: [size.md]
    reports:
      junit: size.xml
