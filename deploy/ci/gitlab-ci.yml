# Copy into .gitlab-ci.yml. The runner must allow Docker in Docker.
.greenlight:
  image: golang:1.26
  services:
    - name: docker:28-dind
      alias: docker
  variables:
    DOCKER_HOST: tcp://docker:2376
    DOCKER_TLS_CERTDIR: /certs
    DOCKER_TLS_VERIFY: "1"
    DOCKER_CERT_PATH: /certs/client
    GIT_DEPTH: "0"
    SOURCE_OF_GREENLIGHT: https://github.com/greenlight/greenlight.git
  before_script:
    - git clone --depth 1 "$SOURCE_OF_GREENLIGHT" /tmp/greenlight
    - make -C /tmp/greenlight install PREFIX=/usr/local

# It needs no secret. To make "a person must look" a warning, add: allow_failure: {exit_codes: 3}
verify:
  extends: .greenlight
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - rm -f greenlight-verdict.md greenlight-evidence.json
    - greenlight verify "$CI_MERGE_REQUEST_DIFF_BASE_SHA..HEAD" --markdown greenlight-verdict.md --evidence greenlight-evidence.json
  after_script:
    - greenlight evidence --public-key | tee greenlight-public-key.pem
  artifacts:
    when: always
    paths: [greenlight-verdict.md, greenlight-evidence.json, greenlight-public-key.pem]

# Start a pipeline by hand, with the variable TASK. Set OPENAI_API_KEY in the project's settings, and
# PUSH_TOKEN_FILE as a variable of the type File: a project access token with the scopes api and write_repository.
run:
  extends: .greenlight
  rules:
    - if: $CI_PIPELINE_SOURCE == "web" && $TASK
  script:
    - >-
      printf %s "$TASK" | greenlight run - --yes --draft-pr --max-time 40m --json
      --repo "$CI_PROJECT_URL.git" --ref "$CI_COMMIT_REF_NAME"
      --forge "$CI_SERVER_URL=gitlab" --git-token "$CI_SERVER_URL=$PUSH_TOKEN_FILE" >greenlight-run.json
  # Work that could not be pushed would go with the runner.
  after_script:
    - |
      id=$(grep -o -m1 '"id": *"[a-z0-9]*"' greenlight-run.json | cut -d'"' -f4)
      greenlight diff "$id" >greenlight-change.patch
  artifacts:
    when: always
    paths: [greenlight-run.json, greenlight-change.patch]
