name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: pip install pytest
      # The images are Debian's.
      - run: sudo apt-get -qq update && sudo apt-get -qq install debian-archive-keyring
      # As root, since the fault tests mount disks and start an engine.
      - run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" .ci/run
