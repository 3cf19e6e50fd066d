# Copy to .github/workflows, and allow Actions to create pull requests in the repository's settings.
name: Greenlight
on:
  workflow_dispatch:
    inputs:
      task:
        description: What to do
        required: true
permissions:
  contents: write
  pull-requests: write
jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: greenlight/greenlight@main # pin this to a commit
        id: greenlight
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        with:
          command: run
          task: ${{ inputs.task }}
          flags: --max-time=40m
      - uses: actions/upload-artifact@v4
        if: always() && steps.greenlight.outputs.results
        with:
          name: greenlight
          path: ${{ steps.greenlight.outputs.results }}
