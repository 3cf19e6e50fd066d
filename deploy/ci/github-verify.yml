# Copy to .github/workflows. It needs no secret, so it also works for pull requests from forks.
name: Verify
on: pull_request
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: greenlight/greenlight@main # pin this to a commit
        id: greenlight
        with:
          command: verify
      - uses: actions/upload-artifact@v4
        if: always() && steps.greenlight.outputs.results
        with:
          name: greenlight
          path: ${{ steps.greenlight.outputs.results }}
