# Save as .gitlab-ci.yml. docs/ci.md says what it needs.
phones:
  tags: [phones]
  timeout: 2h
  before_script:
    - python3 -m venv .venv
    - . .venv/bin/activate
    - pip install "$EDGEKIT_SOURCE" # a git URL or a path; the `edgekit` on PyPI is another project
  script:
    - |
      if [ "$CI_PIPELINE_SOURCE" = schedule ]; then set -- --all; else set -- --any 1; fi
      deploy() {
        edgekit deploy edgekit.yaml --wait 1800 --max-temp 45 --baseline baseline "$@"
      }
      # Status 3 is the farm's fault, so go on once from where it stopped.
      status=0
      deploy "$@" || status=$?
      [ "$status" = 3 ] || exit "$status"
      deploy "$@" --resume
  artifacts:
    when: always
    paths: [edgekit-out]
    reports:
      junit: edgekit-out/junit.xml
