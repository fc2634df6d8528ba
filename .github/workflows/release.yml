name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - run: bin/test
      - run: bin/release "${GITHUB_REF_NAME#v}"
      - name: Build the image
        run: |
          version=${GITHUB_REF_NAME#v}
          docker build --tag "sluice:$version" .
          docker run --rm "sluice:$version" --version
          docker save --output "target/release/sluice-$version-image.tar" "sluice:$version"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd target/release && sha256sum -- * >../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --notes-file target/notes.md \
            target/release/* target/SHA256SUMS
