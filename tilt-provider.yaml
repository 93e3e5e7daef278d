# For Cluster API's own Tilt setup: add this repository to provider_repos, and these names to enable_providers.
- name: rke2-bootstrap
  config:
    label: DroverBootstrap
    image: localhost/drover-bootstrap
    version: v1.0.99
    go_main: .
    kustomize_folder: config/tilt/bootstrap
    live_reload_deps: [main.go, go.mod, go.sum, bootstrap, controlplane/api, pkg]
- name: rke2-control-plane
  config:
    label: DroverControlPlane
    image: localhost/drover-control-plane
    version: v1.0.99
    go_main: .
    kustomize_folder: config/tilt/control-plane
    live_reload_deps: [main.go, go.mod, go.sum, bootstrap/api, controlplane, pkg]
