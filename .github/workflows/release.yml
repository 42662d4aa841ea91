# Builds the binaries for a tag such as v1.2.3, and publishes them with their checksums.
# assets/action/steps.sh and `cargo binstall` download them by these names.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  test:
    uses: ./.github/workflows/test.yml
    with:
      runners: '["ubuntu-24.04"]'

  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-latest, target: x86_64-apple-darwin }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc, extension: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      EXTENSION: ${{ matrix.extension }}
      # Lets the TLS library build on Windows without an assembler.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v6
      - name: Check that the tag is the package's version
        run: grep --quiet "^version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Check that cargo binstall can find the release
        run: |
          grep --quiet "^repository = " Cargo.toml ||
            echo "::warning::Set repository in Cargo.toml to $GITHUB_SERVER_URL/$GITHUB_REPOSITORY, for cargo binstall."
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
      - name: Check that it installs from git and from the packaged crate
        if: matrix.target == 'x86_64-unknown-linux-musl'
        run: .ci/install-check --debug
        env:
          RUSTUP_TOOLCHAIN: stable
      - run: cargo +stable build --locked --release --target "$TARGET"
      - run: mkdir dist && cp "target/$TARGET/release/cfndrift$EXTENSION" "dist/cfndrift-$TARGET$EXTENSION"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist/*

  publish:
    needs: [test, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: sha256sum cfndrift-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes cfndrift-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
