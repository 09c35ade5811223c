APP_VERSION := $(shell sed -n 's/^appVersion: //p' deploy/helm/nodewhy/Chart.yaml)
# With no tag to describe, it is the coming release with the commit, such as v0.3.0-dev-g1a2b3c4.
VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || echo $(APP_VERSION)-dev$$(git describe --always --dirty 2>/dev/null | sed 's/^/-g/'))
MODULE := github.com/nodewhy/nodewhy
# Nearly all of the agent's binary is resident on every node. Code that runs seldom, or mostly waits for the kernel,
# gains nothing from inlining and alignment, which take over 1 MiB. The log reader is the exception.
NOT_INLINED := $(addprefix $(MODULE)/,agent/... checks checks/internal/... internal/compare internal/config internal/timeline) \
	$(addsuffix /...,$(addprefix github.com/,containernetworking godbus pelletier prometheus spf13 vishvananda)) \
	$(addsuffix /...,go.opentelemetry.io go.yaml.in sigs.k8s.io golang.org/x/net vendor/golang.org/x/net) \
	net net/http/... crypto/tls crypto/x509/... encoding/asn1 log/... math/big mime/... os/... regexp/syntax
BUILD_FLAGS := $(foreach pattern,$(NOT_INLINED),-gcflags=$(pattern)=-l) -gcflags=$(MODULE)/agent/internal/gather/logs= \
	-ldflags '-s -w -funcalign=16 -X $(MODULE)/internal/buildinfo.version=$(VERSION)'
MODULES := $(patsubst %/go.mod,%,$(shell find . -name go.mod -not -path './.*' -not -path '*/testdata/*' | sort))
SCRIPTS := $(wildcard .ci/run) $(shell find . -name '*.sh' -not -path './.*' -not -path './dist/*' -not -path './e2e/scripts/*')
RACE ?= $(if $(shell command -v "$$(go env CC)"),-race)
LAB_COUNT ?= 4
LAB_TEST = CGO_ENABLED=0 go -C e2e test -count=1 -v

.PHONY: build test lint e2e e2e-all e2e-vm fixtures demo bench soak help

build: ## bin/nodewhy, bin/nodewhy-agent and bin/nodewhy-witness, static
	CGO_ENABLED=0 go build $(BUILD_FLAGS) -o bin/ ./agent/cmd/...

test: ## the tests that need no root and no cluster
	@set -ex; for module in $(filter-out ./e2e,$(MODULES)); do \
		CGO_ENABLED=$(if $(RACE),1,0) go -C $$module test $(RACE) ./...; done

# The linter's cache holds absolute paths. Shared with a checkout that is gone, it reports findings in generated files and despite nolint.
lint: export GOLANGCI_LINT_CACHE ?= $(HOME)/.cache/golangci-lint-by-checkout$(CURDIR)
lint: ## golangci-lint, which includes go vet, and shellcheck
	@set -ex; for module in $(MODULES); do \
		(cd $$module && CGO_ENABLED=0 golangci-lint run --allow-serial-runners --config $(CURDIR)/.golangci.yml ./...); done
	shellcheck --external-sources --check-sourced $(SCRIPTS)

e2e: image ## the lab tests that CI runs (root); RUN=regexp picks some
	LAB_COUNT=$(LAB_COUNT) $(LAB_TEST) -timeout 45m -short -run '$(RUN)' .

e2e-all: image ## every lab test (root)
	LAB_COUNT=$(LAB_COUNT) $(LAB_TEST) -timeout 3h -run '$(RUN)' .

e2e-vm: ## the faults that need a kernel of their own, in a QEMU guest (root)
	LAB_VM=1 LAB_PATIENCE=$(or $(LAB_PATIENCE),10m) $(LAB_TEST) -timeout 4h -run '^TestVM$$/$(RUN)' .

fixtures: ## record checks/testdata/lab again (root)
	LAB_RECORD=1 $(MAKE) e2e-all RUN='$(or $(RUN),Faults|Healthy)'

demo: image manifest ## break a lab cluster and ask nodewhy about it (root)
	e2e/demo.sh

bench: ## what the agent costs (root); NPD_DIR and KUBENURSE_DIR add those programs, BENCH=regexp picks other parts
	NPD_DIR='$(abspath $(NPD_DIR))' KUBENURSE_DIR='$(abspath $(KUBENURSE_DIR))' \
		$(LAB_TEST) -timeout 90m -run '^$$' -bench '$(or $(BENCH),Table)' -benchtime 1x ./bench

soak: ## churn on a healthy node must raise nothing (root); SOAK=30m
	SOAK='$(SOAK)' $(LAB_TEST) -timeout 0 ./soak

help: ## this list
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/\1\t\2/p' $(MAKEFILE_LIST) | expand -t 12

include images/image.mk deploy/deploy.mk
