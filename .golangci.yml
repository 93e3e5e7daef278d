version: "2"

run:
  build-tags: [validators]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - funlen
    - ginkgolinter
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - godox
    - importas
    - intrange
    - loggercheck
    - makezero
    - misspell
    - modernize
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: github.com/pkg/errors, desc: use the standard library}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test against a real API server with pkg/testenv}
        policy-is-pure:
          files: ["**/controlplane/internal/state/*.go", "**/controlplane/internal/plan/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/drover-capi/drover/controlplane/api/v1beta2
            - github.com/drover-capi/drover/controlplane/internal/state
            - github.com/drover-capi/drover/pkg/rke2
            - github.com/robfig/cron/v3
        policy-does-no-io:
          files: ["**/controlplane/internal/state/*.go", "**/controlplane/internal/plan/*.go", "**/controlplane/internal/status/*.go", "!$test"]
          deny:
            - {pkg: context, desc: what needs a context belongs in observe or act}
            - {pkg: net/http, desc: I/O belongs in observe or act}
            - {pkg: os, desc: I/O belongs in observe or act}
            - {pkg: go.etcd.io, desc: I/O belongs in observe or act}
            - {pkg: k8s.io/client-go, desc: I/O belongs in observe or act}
        observe-never-acts:
          files: ["**/controlplane/internal/observe/*.go", "**/controlplane/internal/cli/*.go", "!$test"]
          deny:
            - {pkg: github.com/drover-capi/drover/controlplane/internal/act, desc: only the controller acts}
        observe-never-plans:
          files: ["**/controlplane/internal/observe/*.go", "!$test"]
          deny:
            - {pkg: github.com/drover-capi/drover/controlplane/internal/plan, desc: observe reads and judges nothing}
        act-never-observes:
          files: ["**/controlplane/internal/act/*.go", "!$test"]
          deny:
            - {pkg: github.com/drover-capi/drover/controlplane/internal/observe, desc: act is given a decision}
        bootstrap-half:
          files: ["${base-path}/bootstrap/**", "${base-path}/pkg/**"]
          list-mode: lax
          allow: [github.com/drover-capi/drover/controlplane/api]
          deny:
            - {pkg: github.com/drover-capi/drover/controlplane, desc: the halves share only their APIs and pkg}
        control-plane-half:
          files: ["${base-path}/controlplane/**", "${base-path}/pkg/**"]
          list-mode: lax
          allow: [github.com/drover-capi/drover/bootstrap/api]
          deny:
            - {pkg: github.com/drover-capi/drover/bootstrap, desc: the halves share only their APIs and pkg}
        apis-stand-alone:
          files: ["**/api/v1*/*.go"]
          deny:
            - {pkg: github.com/drover-capi/drover/pkg, desc: importing an API must not pull in the product}
        test-support:
          files: ["!$test", "!${base-path}/test/**", "!**/controlplane/internal/explore/*.go"]
          deny:
            - {pkg: github.com/drover-capi/drover/pkg/testenv, desc: it is for tests}
            - {pkg: github.com/drover-capi/drover/controlplane/internal/explore, desc: it is for tests}
        lab-is-independent:
          files: ["${base-path}/test/lab/**", "!${base-path}/test/lab/demo/**", "!${base-path}/test/lab/bench/**"]
          list-mode: lax
          allow: [github.com/drover-capi/drover/test]
          deny:
            - {pkg: github.com/drover-capi/drover, desc: the lab must be able to judge any provider}
    exhaustive:
      # A switch over every kind of step is marked //exhaustive:enforce.
      explicit-exhaustive-switch: true
    funlen:
      lines: 70
      statements: 50
    gocognit:
      min-complexity: 30
    importas:
      alias:
        - {pkg: github.com/drover-capi/drover/bootstrap/api/v1beta2, alias: bootstrapv1}
        - {pkg: github.com/drover-capi/drover/controlplane/api/v1beta2, alias: controlplanev1}
        - {pkg: k8s.io/api/core/v1, alias: corev1}
        - {pkg: k8s.io/apimachinery/pkg/api/errors, alias: apierrors}
        - {pkg: k8s.io/apimachinery/pkg/apis/meta/v1, alias: metav1}
        - {pkg: sigs.k8s.io/cluster-api/api/core/v1beta2, alias: clusterv1}
        - {pkg: sigs.k8s.io/controller-runtime, alias: ctrl}
    modernize:
      # API types say omitempty beside omitzero, for the encoders that know only the former.
      disable: [omitzero]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowed-packages: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/onsi/gomega/gstruct]
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/onsi/gomega/gstruct]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tables and Ginkgo containers are long without being complex.
      - path: _test\.go
        linters: [funlen, gocognit]
      # Our v1beta1 has the shape of Cluster API's, which is deprecated with it.
      - path: api/v1beta1/
        text: SA1019

formatters:
  enable: [gci, gofmt]
  settings:
    gci:
      sections: [standard, default, prefix(github.com/drover-capi/drover)]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
