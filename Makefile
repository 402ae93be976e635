# `make help` lists the targets. Each installs what it needs.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:

# As in hack/lib.sh: one configuration, so that everything shares the build cache.
export CGO_ENABLED := 0
ifeq ($(findstring -dwarf=false,$(GOFLAGS)),)
export GOFLAGS := $(GOFLAGS) -trimpath -tags=disable_grpc_modules -gcflags=all=-dwarf=false
endif
export PATH := $(CURDIR)/.local/bin:$(PATH)

CHART := deploy/helm/stocktake
IMAGES := watcher scheduler dispatcher aggregator catalog matcher scanner transfer nats natsinit store binder injector nri composer
BIN := bin
HOST := $(shell go env GOHOSTOS)-$(shell go env GOHOSTARCH)
ARCHES ?= $(lastword $(subst -, ,$(HOST)))
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
linux_bin = $(if $(filter $(HOST),linux-$1),bin,bin/linux-$1)
TAG ?= $(shell sed -n 's/^appVersion: //p' $(CHART)/Chart.yaml)

.PHONY: help build build-linux images images-list dist generate lint test test-corpus test-parity test-docker e2e e2e-long chaos bench-latency bench-scale bench-scanner bench-cluster bench-catalog bench-vulns bench-store bench-binder bench-injector bench-composer fuzz demo demo-full demo-down

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9%-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# The scanner embeds this, so that no scan has to compile the licences' patterns.
AUTOMATON := cmd/scanner/internal/license/automaton
$(AUTOMATON)/built/licenses.bin: go.mod $(wildcard $(AUTOMATON)/*.go)
	GOOS= GOARCH= go generate ./$(AUTOMATON)
build dist test-corpus bench-scanner: $(AUTOMATON)/built/licenses.bin

build: ## Put every binary in bin/
	go build -ldflags '-s -w' -o $(BIN)/ ./services/... ./cmd/... ./addons/...
	go build -ldflags '-s -w' -o $(BIN)/nats github.com/nats-io/nats-server/v2

build-linux:
	$(foreach arch,$(ARCHES),GOOS=linux GOARCH=$(arch) $(MAKE) build BIN=$(call linux_bin,$(arch));)

images: ## Build and push the images: make images REGISTRY=host/path TAG=tag [ARCHES='amd64 arm64']
	@[[ -n "$(REGISTRY)" ]] || { echo 'error: say where to push, as in: make images REGISTRY=registry.example/team TAG=dev' >&2; exit 2; }
	$(MAKE) build-linux
	go run ./hack/images --registry '$(REGISTRY)' --tag '$(TAG)' $(foreach arch,$(ARCHES),$(addprefix $(call linux_bin,$(arch))/,$(IMAGES)))

images-list: ## Name every image that an installation pulls: make images-list REGISTRY=host/path TAG=tag
	@printf '$(if $(REGISTRY),$(patsubst %/,%,$(REGISTRY))/)stocktake-%s:$(TAG)\n' $(IMAGES)

dist: ## Put archives of the plugin and the scanner, and the chart, in dist/: make dist TAG=v1.2.3
	hack/dist.sh '$(TAG)' $(PLATFORMS)

generate: ## Regenerate the deep-copy code, the CRDs, the field tables and the event schemas
	hack/generate.sh

lint: ## Run gofmt, go vet, golangci-lint, shellcheck and helm lint
	hack/lint.sh

test: ## Run the unit and integration tests; needs neither root nor Docker
	hack/test.sh

test-corpus: ## Search for every package in the benchmark images, in many spellings: make test-corpus SEED=1; needs root on Debian, npm and micromamba
	go build -ldflags '-s -w' -o $(BIN)/ ./cmd/scanner
	corpus=$$(hack/corpus.sh) && STOCKTAKE_CORPUS=$$corpus RACE=no hack/rig.sh ./test/bench -v -run Spelling -seed $(or $(SEED),1)

test-parity: ## Compare the matcher's findings with Grype's on the benchmark images; needs root on Debian, npm and micromamba
	hack/tools.sh grype
	corpus=$$(hack/corpus.sh) && STOCKTAKE_CORPUS=$$corpus go test ./services/matcher/internal/engine -vet=off -count=1 -v -timeout 30m -run Grype

test-docker: ## Test `make run-*` against a Docker engine of its own; needs root on Debian
	hack/test-docker.sh

e2e: ## Run the end-to-end tests on a real node; needs root
	hack/e2e.sh -skip '^TestLong'

e2e-long: ## Test the long scenarios, the full demo, an upgrade, and a store that spans two clusters; needs root
	hack/e2e.sh -run '^TestLong'
	STOCKTAKE_STORY=1 go test -vet=off -count=1 -timeout=40m ./test/story $(ARGS)

chaos: ## Inject faults into running scans, and check the guarantees: make chaos FAULTS=200 SEED=1
	hack/rig.sh ./test/chaos -v -timeout 0 -faults $(or $(FAULTS),200) -seed $(or $(SEED),0)

bench-scale: ## Measure 20,000 pods, 5,000 images and 200 scans, and a tenth of that
	RACE=no hack/rig.sh ./test/bench -v -timeout 0 -run '^$$' -bench '$(or $(BENCH),Scale)' -benchtime 1x

bench-latency: ## Measure apply to Ready, and idle memory, on a real node
	PACKAGE=./test/bench hack/e2e.sh -run '^$$' -bench ApplyToReady -benchtime 5x

bench-scanner: ## Compare the scanner with Syft and Trivy: make bench-scanner [ONLY=npm RUNS=1]; needs root on Debian, npm and micromamba
	hack/tools.sh syft trivy time
	go build -ldflags '-s -w' -o $(BIN)/ ./cmd/scanner
	corpus=$$(hack/corpus.sh) && STOCKTAKE_CORPUS=$$corpus go test ./test/bench -vet=off -v -timeout 0 -run '^$$' -bench Scanner -benchtime 1x -images '$(ONLY)' -runs $(or $(RUNS),3)

bench-cluster: ## Compare a scan of 20 images with 20 Jobs of Syft's, on a real node
	hack/tools.sh syft
	corpus=$$(hack/corpus.sh) && STOCKTAKE_CORPUS=$$corpus VALUES=/dev/null PACKAGE=./test/bench hack/e2e.sh -run '^$$' -bench TwentyImages -benchtime 1x

bench-catalog: ## Measure the catalog with 5,000 images of 400 packages, its web page, and a year of history
	$(MAKE) bench-scale BENCH=Catalog
	go test ./services/catalog/internal/web -vet=off -timeout 0 -run '^$$' -bench 'History|Pages' -benchtime 1x

bench-vulns: ## Measure matching 5,000 images of 400 packages again, against running grype on each
	hack/tools.sh grype
	$(MAKE) bench-scale BENCH=Vulns

bench-store: ## Measure the store's example from apply to first upload, on a real node
	VALUES=test/bench/store.yaml PACKAGE=./test/bench hack/e2e.sh -run '^$$' -bench FirstUpload -benchtime 1x

bench-binder: ## Measure binding 500 workloads, on a real API server
	$(MAKE) bench-scale BENCH=Bind

bench-injector: ## Measure what credentials from Vault add to a pod's start, on a real node
	VALUES=test/bench/injector.yaml PACKAGE=./test/bench hack/e2e.sh -run '^$$' -bench Injection -benchtime 1x

bench-composer: ## Measure 100 instances of a chart, on a real API server
	$(MAKE) bench-scale BENCH=Compose

fuzz: ## Fuzz the scanner's inflater and its readers of layers and JARs, each for a time: make fuzz TIME=10m
	go test ./internal/registry/decompress/gunzip -vet=off -run '^$$' -fuzz Gunzip -fuzzminimizetime 10x -fuzztime $(or $(TIME),1m)
	go test ./cmd/scanner/internal/rootfs -vet=off -run '^$$' -fuzz Layers -fuzzminimizetime 10x -fuzztime $(or $(TIME),1m)
	go test ./cmd/scanner/internal/jarscan -vet=off -run '^$$' -fuzz Excerpt -fuzzminimizetime 10x -fuzztime $(or $(TIME),1m)

run-%: ## Run a service from source, as in: make run-watcher ARGS=--log-level=debug
	hack/tools.sh kube-apiserver etcd kubectl helm
	go build -o .local/run/bin/ ./test/cmd/run ./services/$*
	.local/run/bin/run .local/run/bin/$* $(ARGS)

demo: ## Start a cluster, install Stocktake and run sample workloads
	@deploy/demo/demo.sh up

demo-full: ## The demo, and then a step with each of the four add-ons; needs root on Linux
	@CLUSTER=sandbox deploy/demo/demo.sh full

demo-down: ## Remove the demo's cluster and everything in it
	@deploy/demo/demo.sh down
