# Runs the tests on Linux, macOS and Windows. A release calls it for Linux alone.
name: Test
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
    inputs:
      runners:
        description: A JSON list of runners.
        type: string
        required: true
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: ${{ fromJSON(inputs.runners || '["ubuntu-24.04", "macos-latest", "windows-latest"]') }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      # Lets the TLS library build on Windows without an assembler.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - run: cargo +stable test --locked --no-fail-fast
