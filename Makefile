# `make help` lists the targets. Each installs what it needs.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:

# As in hack/lib.sh: one configuration, so that everything shares the build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(GOFLAGS)) -trimpath
export PATH := $(CURDIR)/.local/bin:$(PATH)

CHART := deploy/helm/stocktake
IMAGES := watcher scheduler dispatcher aggregator scanner transfer nats
TAG ?= $(shell sed -n 's/^appVersion: //p' $(CHART)/Chart.yaml)

.PHONY: help build images generate lint test e2e bench-latency demo demo-down

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9%-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Put every binary in bin/
	go build -ldflags '-s -w' -o bin/ ./services/... ./cmd/...
	go build -ldflags '-s -w' -o bin/nats github.com/nats-io/nats-server/v2

images: ## Build and push the images: make images REGISTRY=host/path TAG=tag
	@[[ -n "$(REGISTRY)" ]] || { echo 'error: say where to push, as in: make images REGISTRY=registry.example/team TAG=dev' >&2; exit 2; }
	$(MAKE) build
	go run ./hack/images --registry '$(REGISTRY)' --tag '$(TAG)' $(addprefix bin/,$(IMAGES))

generate: ## Regenerate the deep-copy code and the CRDs from pkg/api
	hack/generate.sh

lint: ## Run gofmt, go vet, golangci-lint, shellcheck and helm lint
	hack/lint.sh

test: ## Run the unit and integration tests; needs neither root nor Docker
	hack/test.sh

e2e: ## Run the end-to-end tests on a real node; needs root
	hack/e2e.sh

bench-latency: ## Measure apply to Ready, and idle memory, on a real node
	PACKAGE=./test/bench hack/e2e.sh -run '^$$' -bench ApplyToReady -benchtime 5x

demo: ## Start a cluster, install Stocktake and scan sample workloads
	@deploy/demo/demo.sh up

demo-down: ## Remove the demo's cluster and everything in it
	@deploy/demo/demo.sh down
