# Save as .github/workflows/phones.yml. docs/ci.md says what it needs.
name: phones

on:
  push:
  schedule:
    - cron: "17 2 * * *"

permissions:
  contents: read

jobs:
  deploy:
    runs-on: self-hosted
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4

      - name: Install edgekit
        env:
          SOURCE: ${{ vars.EDGEKIT_SOURCE }} # a git URL or a path; the `edgekit` on PyPI is another project
        run: |
          python3 -m venv "$RUNNER_TEMP/edgekit"
          "$RUNNER_TEMP/edgekit/bin/pip" install "$SOURCE"
          echo "$RUNNER_TEMP/edgekit/bin" >> "$GITHUB_PATH"

      - name: Deploy
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)" # no line from a phone is a workflow command
          if [ "$GITHUB_EVENT_NAME" = schedule ]; then set -- --all; else set -- --any 1; fi
          deploy() {
            edgekit deploy edgekit.yaml --wait 1800 --max-temp 45 --baseline baseline "$@"
          }
          # Status 3 is the farm's fault, so go on once from where it stopped.
          status=0
          deploy "$@" || status=$?
          [ "$status" = 3 ] || exit "$status"
          deploy "$@" --resume

      - name: Show the summary
        if: always()
        run: test ! -f edgekit-out/summary.md || cat edgekit-out/summary.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: edgekit-out
          path: edgekit-out
