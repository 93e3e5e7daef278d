name: CAPD

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 200
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      # Each node is a container with its own systemd and kubelet.
      - run: sudo sysctl fs.inotify.max_user_watches=1048576 fs.inotify.max_user_instances=8192
      - run: sudo apt-get update && sudo apt-get install --yes mmdebstrap debian-archive-keyring
      # A run that fails leaves each host's journal and pod logs in its lab's folder.
      - run: make e2e-capd
        env:
          TMPDIR: ${{ runner.temp }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: e2e-capd
          path: |
            out/e2e-capd.json
            ${{ runner.temp }}/drover-*/clusters/*/*/logs
