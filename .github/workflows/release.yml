name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  binaries:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15, target: x86_64-apple-darwin, cross: true }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: cargo build --release --locked --target "$TARGET"
      - name: Check the version against the tag, and run the demo
        if: ${{ !matrix.cross }}
        run: |
          test "$("target/$TARGET/release/waypost" --version)" = "waypost ${GITHUB_REF_NAME#v}"
          "target/$TARGET/release/waypost" demo
      - name: Pack
        run: |
          name="waypost-$GITHUB_REF_NAME-$TARGET"
          mkdir "$name"
          cp "target/$TARGET/release/waypost" LICENSE README.md "$name"
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: waypost-*.tar.gz
          if-no-files-found: error

  publish:
    needs: [ci, binaries]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      # CI's install proof has built these packages, so no build script runs beside the token.
      - uses: rust-lang/crates-io-auth-action@v1
        id: auth
      - name: Publish the crates that are not out yet
        run: |
          exclude=()
          for crate in $(cargo metadata --no-deps --format-version 1 | jq -r '.packages[].name'); do
            if (cd "$RUNNER_TEMP" && cargo info --quiet "$crate@${GITHUB_REF_NAME#v}" > /dev/null 2>&1); then
              exclude+=(--exclude "$crate")
              test "$crate" != waypost || exit 0 # It is published last.
            fi
          done
          cargo publish --workspace --locked --no-verify "${exclude[@]}"
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.auth.outputs.token }}

  attach:
    needs: [ci, binaries]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum waypost-*.tar.gz > SHA256SUMS
          prerelease=false
          if [[ $GITHUB_REF_NAME == *-* ]]; then prerelease=true; fi
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes \
            --prerelease="$prerelease" waypost-*.tar.gz SHA256SUMS
