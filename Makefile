# Go and make are all that this needs. Other tools are pinned in test/go.mod, and Go builds each once, into its cache.

VERSION ?= v1.0.0
IMAGE   ?= localhost/drover:$(VERSION)
RELEASE ?= out/release
# Lab specs mostly wait, so several run side by side even on two cores.
PROCS   ?= 4
# A real host takes more of a core than a machine of the lab.
HOST_PROCS  ?= 2
HOST_SUITES ?= test/upstream $(if $(filter real,$(RKE2)),,test/e2e)

export CGO_ENABLED := 0

# For `make image`.
ARCH       ?= $(shell go env GOARCH)
CONTAINERS ?= docker
DIST_FLAGS ?= -trimpath

tool           = $(or $(shell go -C test tool -n $(1)),$(error cannot build $(1)))
CONTROLLER_GEN = $(call tool,controller-gen)
KUSTOMIZE      = $(call tool,kustomize)
GINKGO         = $(call tool,ginkgo)
GOLANGCI_LINT ?= golangci-lint
PROMTOOL      ?= promtool
GORELEASER    ?= goreleaser
# The linter's cache holds absolute paths, so a checkout must not read another's.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/out/golangci-lint

GENERATED  = $(wildcard */api/*/zz_generated.deepcopy.go config/*/crd/*.yaml config/*/rbac/role.yaml config/*/webhook/manifests.yaml) \
	docs/api.md docs/commands.md \
	$(shell grep -rlE 'controller-gen.kubebuilder.io/version|^// Code generated' test)
SUITES     = $(sort $(dir $(shell grep -rl --include='*_test.go' RunSpecs bootstrap controlplane test)))

.DEFAULT_GOAL := help
.PHONY: help build bin/lab tools lab demo test test-product test-lab test-race test-validators test-alerts test-templates e2e e2e-takeover hosts docker-answers demo-capd e2e-capd sweep soak explore bench generate verify lint release dist image

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/drover
	go build -o bin/drover .

bin/lab:
	go -C test build -o ../bin/lab ./lab

tools: bin/lab ## Fetch or build the lab's binaries, and print their folder
	@bin/lab tools

lab: build release bin/lab ## Start the lab: a management cluster with Drover installed, as local processes
	bin/lab up

demo: build release bin/lab ## Create, upgrade, shrink and delete a cluster in the lab, under constant writes
	bin/lab demo

test: test-product test-lab ## Run the unit tests, the controller suites and the lab's core specs

test-product: bin/lab
	assets=$$(bin/lab tools) && KUBEBUILDER_ASSETS=$$assets go test -timeout 20m ./...

test-lab: build release bin/lab
	assets=$$(bin/lab tools) && KUBEBUILDER_ASSETS=$$assets go -C test test $$(go -C test list ./... | grep -vE '/(e2e|upstream)$$')
	$(GINKGO) --procs=$(PROCS) --timeout=14m --label-filter=core --fail-on-empty test/e2e

test-race: bin/lab ## Run the product's tests under the race detector, which needs a C compiler
	assets=$$(bin/lab tools) && KUBEBUILDER_ASSETS=$$assets CGO_ENABLED=1 go test -race -vet=off -timeout 30m ./...

test-validators: ## Have cloud-init and shellcheck, which must be installed, judge the bootstrap data
	go test -tags validators -run Outside ./pkg/render/

test-alerts: ## Have promtool, which must be installed, test the alert rules and the dashboard's queries
	$(PROMTOOL) check rules --lint-fatal config/prometheus/alerts.yaml
	$(PROMTOOL) test rules config/prometheus/alerts_test.yaml config/prometheus/dashboard_test.yaml

# The infrastructure providers whose published CRDs judge our templates.
TEMPLATE_PROVIDERS = github.com/metal3-io/cluster-api-provider-metal3@v1.13.2 sigs.k8s.io/cluster-api-provider-vsphere@v1.16.1 \
	sigs.k8s.io/cluster-api-provider-aws/v2@v2.11.1

test-templates: build release bin/lab ## Download the Metal3, vSphere and AWS providers, and have their CRDs judge the templates
	go mod download $(TEMPLATE_PROVIDERS)
	assets=$$(bin/lab tools) && KUBEBUILDER_ASSETS=$$assets go -C test test ./packaging -count=1 -run TemplatesAreAdmitted \
		-providers "$$(go list -m -f '{{.Dir}}' $(TEMPLATE_PROVIDERS))"

e2e: build release bin/lab ## Run every spec that has no target of its own, or those with LABEL=id; the report goes to out/e2e.json
	assets=$$(bin/lab tools) && KUBEBUILDER_ASSETS=$$assets $(GINKGO) --procs=$(PROCS) --timeout=3h --keep-going \
		--label-filter='!hosts && ($(or $(LABEL),!soak && !sweep && !caprke2))' --output-dir=out --json-report=e2e.json $(SUITES)
	@grep -q '"SpecsThatWillRun": [1-9]' out/e2e.json || { echo "No spec has the label $(LABEL)."; exit 1; }

e2e-takeover: build release tools ## Switch from the real CAPRKE2 and back; CAPRKE2=DIR holds its repository and managers
	@for part in repository bootstrap-rke2 control-plane-rke2; do test -n "$(CAPRKE2)" -a -e "$(CAPRKE2)/$$part" || \
		{ echo "make e2e-takeover needs CAPRKE2=DIR, with DIR/$$part: see docs/takeover.md."; exit 1; }; done
	CAPRKE2=$$(cd "$(CAPRKE2)" && pwd) $(GINKGO) -v --procs=$(PROCS) --timeout=1h --label-filter='$(or $(LABEL),caprke2)' --fail-on-empty test/e2e

# The image is built without -trimpath here, so that it shares Go's cache with everything else.
hosts: DIST_FLAGS =
hosts: docker-answers build release bin/lab image

docker-answers:
	@docker info >/dev/null 2>&1 || { echo "Real hosts need a running Docker engine, and 'docker info' failed."; exit 1; }
	@command -v mmdebstrap >/dev/null || { echo "Real hosts need mmdebstrap: install the package of that name."; exit 1; }

demo-capd: hosts ## Run the demo on CAPD and real hosts; needs Docker and mmdebstrap
	bin/lab demo --image $(IMAGE) --result out/demo-capd.json

e2e-capd: hosts ## Run Cluster API's specs on CAPD, and ours on real hosts; RKE2=real runs the former on kind and real RKE2
	$(GINKGO) -v --procs=$(HOST_PROCS) --timeout=2h --keep-going --output-dir=out --json-report=e2e-capd.json \
		--label-filter='$(or $(LABEL),hosts || nodes || upstream || lifecycle)' $(HOST_SUITES) -- -image=$(IMAGE) $(if $(filter real,$(RKE2)),-real-rke2)
	@grep -q '"SpecsThatWillRun": [1-9]' out/e2e-capd.json || { echo "No spec has the label $(LABEL)."; exit 1; }

sweep: build release tools ## Kill the managers after each write, fail each write, and lose each reply
	$(GINKGO) -v --timeout=1h --label-filter=sweep --fail-on-empty test/e2e

soak: build release tools ## Make random edits and faults on four clusters; SEED=n repeats them
	$(GINKGO) -v --procs=4 --timeout=1h --label-filter=soak --fail-on-empty $(if $(SEED),--seed=$(SEED)) test/e2e

explore: ## Check the planner in every state of its model, to the full bound; the report goes to out/explore.json
	mkdir -p out && go test ./controlplane/internal/plan -run '^TestExplore$$' -count=1 -timeout 30m -v -full -report $(CURDIR)/out/explore.json

bench: build release bin/lab ## Measure time, traffic and memory, with BENCH=flags for bin/lab bench; the figures go to out/bench.json
	bin/lab bench $(BENCH)

# $(call manifests,SOURCE FOLDER,CONFIG FOLDER)
manifests = $(CONTROLLER_GEN) paths=./$(1)/... paths=./pkg/manager crd rbac:roleName=manager-role webhook \
	output:crd:dir=config/$(2)/crd output:rbac:dir=config/$(2)/rbac output:webhook:dir=config/$(2)/webhook

generate: ## Rewrite the generated files
	@$(CONTROLLER_GEN) object paths=./bootstrap/api/... paths=./controlplane/api/...
	@$(call manifests,bootstrap,bootstrap)
	@$(call manifests,controlplane,control-plane)
	@go -C test generate ./lab/...
	@$(MAKE) --silent build && go -C test run ./reference -drover ../bin/drover -docs ../docs

verify: ## Fail if a generated file was stale
	@mkdir -p out && cksum $(GENERATED) > out/generated.before
	@$(MAKE) --no-print-directory generate
	@cksum $(GENERATED) | diff out/generated.before - || { echo "These were stale and have been rewritten: commit them."; exit 1; }

lint: ## Run golangci-lint, which must be installed, on both modules
	$(GOLANGCI_LINT) run ./...
	cd test && $(GOLANGCI_LINT) run ./...

fill = sed -e "s|@PROVIDER@|$$provider|; s|@VERSION@|$(VERSION)|; s|@REPOSITORY@|$(patsubst %/,%,$(dir $(IMAGE)))|"

release: ## Write a clusterctl repository, templates, and files for the Operator and Turtles to out/release, for IMAGE
	@echo $(VERSION) | awk -F '[v.]' '{ print "{major: " $$2 ", minor: " $$3 "," }' | grep -qFf - config/metadata.yaml || \
		{ echo "clusterctl could not install $(VERSION): add its series to config/metadata.yaml."; exit 1; }
	@set -e; mkdir -p $(RELEASE)/operator; for provider in bootstrap control-plane; do \
		folder=$(RELEASE)/$$provider-rke2/$(VERSION); mkdir -p $$folder; \
		components=$$($(KUSTOMIZE) build config/$$provider); \
		printf '%s\n' "$$components" | sed 's|image: localhost/drover:dev$$|image: $(IMAGE)|' > $$folder/$$provider-components.yaml; \
		cp config/metadata.yaml $$folder; echo "wrote $$folder"; \
		{ $(fill) config/operator/configmap.yaml; echo '  metadata: |'; sed 's/^/    /' config/metadata.yaml; \
			echo '  components: |'; sed 's/^/    /' $$folder/$$provider-components.yaml; \
		} > $(RELEASE)/operator/$$provider-configmap.yaml; \
	done; for name in operator turtles turtles-config; do \
		$(fill) config/operator/$$name.yaml > $(RELEASE)/operator/$$name.yaml; \
	done; echo "wrote $(RELEASE)/operator"
	@set -e; mkdir -p $(RELEASE)/templates; for name in $(notdir $(wildcard config/templates/cluster*)); do \
		$(KUSTOMIZE) build --load-restrictor=LoadRestrictionsNone config/templates/$$name -o $(RELEASE)/templates/$$name.yaml; \
	done; echo "wrote $(RELEASE)/templates"

# $(call dist-binary,OS)
dist-binary = GOOS=$(1) GOARCH=$(ARCH) go build $(DIST_FLAGS) -o out/dist/$(1)-$(ARCH)/drover \
	-ldflags '-s -w -X github.com/drover-capi/drover/pkg/buildinfo.release=$(VERSION)' .

dist: ## Have GoReleaser, which must be installed, write all that a tag publishes to out/dist, with DIST=its flags
	VERSION=$(VERSION) IMAGE=$(IMAGE) $(GORELEASER) release --snapshot --clean $(DIST)

image: ## Build the container image IMAGE for ARCH, with docker or CONTAINERS=podman or buildah
	$(call dist-binary,linux)
	$(CONTAINERS) build --platform linux/$(ARCH) --build-arg TARGETARCH=$(ARCH) --tag $(IMAGE) .
