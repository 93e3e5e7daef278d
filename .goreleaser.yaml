# `make dist` runs this as a snapshot, and the release workflow for a tag. Both set IMAGE, with its tag.
version: 2
project_name: drover
dist: out/dist

snapshot:
  version_template: '{{ trimprefix .Env.VERSION "v" }}'

before:
  hooks:
    - rm -rf out/repository
    - make release RELEASE=out/repository VERSION=v{{ .Version }} IMAGE={{ .Env.IMAGE }}

builds:
  - env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    flags: [-trimpath]
    ldflags: ['-s -w -X github.com/drover-capi/drover/pkg/buildinfo.release=v{{ .Version }}']
    mod_timestamp: '{{ .CommitTimestamp }}'

archives:
  - name_template: drover-v{{ .Version }}-{{ .Os }}-{{ .Arch }}
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - CHANGELOG.md
      - {src: out/repository, dst: repository}

# Unlike dockers_v2, these need no buildx plugin.
dockers:
  - goarch: amd64
    image_templates: ['{{ .Env.IMAGE }}-amd64']
    build_flag_templates: [--platform=linux/amd64, --build-arg=BINARY=drover]
    extra_files: [LICENSE]
  - goarch: arm64
    image_templates: ['{{ .Env.IMAGE }}-arm64']
    build_flag_templates: [--platform=linux/arm64, --build-arg=BINARY=drover]
    extra_files: [LICENSE]

docker_manifests:
  - name_template: '{{ .Env.IMAGE }}'
    image_templates: ['{{ .Env.IMAGE }}-amd64', '{{ .Env.IMAGE }}-arm64']

# An image holds only the binary, so the Linux SBOMs describe the images too.
sboms:
  - artifacts: binary
    documents: ['drover-v{{ .Version }}-{{ .Os }}-{{ .Arch }}.cdx.json']
    cmd: cyclonedx-gomod
    args: [bin, -json, -std, -version, 'v{{ .Version }}', -output, $document, $artifact]

checksum:
  name_template: checksums.txt
  # clusterctl looks for these names among a release's assets. Both providers have the same metadata.
  extra_files: &assets
    - glob: out/repository/*-rke2/*/*-components.yaml
    - glob: out/repository/bootstrap-rke2/*/metadata.yaml
    - glob: out/repository/operator/*.yaml
    - glob: out/repository/templates/*.yaml

changelog:
  disable: true

release:
  prerelease: auto
  header: Read CHANGELOG.md before you upgrade. It is in every archive, and has the upgrade steps.
  extra_files: *assets
