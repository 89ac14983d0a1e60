# Pushing a tag such as v0.2.0 builds every package, tries each on its own kind of machine, and drafts a release of them.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # A program runs only where the C library is at least as new as its builder's, so Linux is built on an old one.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      MACOSX_DEPLOYMENT_TARGET: "12.0"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the tag is this version
        run: test "v$(cargo pkgid | sed 's/.*[#@]//')" = "$GITHUB_REF_NAME"
      - name: Build the packages
        run: packaging/build
      - name: Try the tarball
        run: |
          tar -xzf target/dist/*.tar.gz --strip-components=1 -C "$RUNNER_TEMP"
          "$RUNNER_TEMP/bin/orchestrator" demo --rehearsal
      - name: Build and try the image, and the .deb in it
        if: runner.os == 'Linux'
        run: |
          version=${GITHUB_REF_NAME#v}
          docker build -t orchestrator -t "orchestrator:$version" -f packaging/Dockerfile target/dist
          docker run --rm -v team:/team orchestrator init
          docker run --rm -v team:/team orchestrator agents
          docker run --rm orchestrator demo --rehearsal
          docker save orchestrator | gzip >"target/dist/orchestrator-$version-$(uname -m)-image.tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.runner }}
          path: target/dist/*
          if-no-files-found: error

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: packages-*
          path: dist
          merge-multiple: true
      - name: Write the checksums
        working-directory: dist
        run: sha256sum orchestrator* >SHA256SUMS
      - name: Draft the release, with this version's part of the changelog
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk -v version="${GITHUB_REF_NAME#v}" '/^## / { is_wanted = ($2 == version); next } is_wanted' CHANGELOG.md >notes.md
          test -s notes.md
          gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --title "orchestrator ${GITHUB_REF_NAME#v}" --notes-file notes.md
