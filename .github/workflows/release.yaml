# Needs the repository's variable IMAGE_REPOSITORY, such as registry.example.com/drover, and its secrets
# REGISTRY_USERNAME and REGISTRY_PASSWORD.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      IMAGE: ${{ vars.IMAGE_REPOSITORY }}:${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          # What is published is built from source alone.
          cache: false
      - run: go install github.com/CycloneDX/cyclonedx-gomod/cmd/cyclonedx-gomod@v1.10.0
      - run: docker login "${IMAGE%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: v2.17.0
          args: release --clean --timeout 80m
        env:
          GITHUB_TOKEN: ${{ github.token }}
