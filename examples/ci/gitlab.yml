# For .gitlab-ci.yml. Set the variable NETFIT_REPOSITORY to the URL of netfit's repository.
netfit:
  image: rust:1.95
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
  cache:
    paths: [.netfit]
  before_script:
    - cargo install --locked --git "$NETFIT_REPOSITORY" --root .netfit netfit
    - export PATH="$PWD/.netfit/bin:$PATH"
  script:
    - netfit check . --format html >netfit.html || [ $? = 1 ]
    - netfit diff --git "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
  artifacts:
    when: always
    expose_as: address map
    paths: [netfit.html]
