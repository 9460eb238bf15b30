GO      ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
CACHE   ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/weir

LINT_VERSION := 2.12.2
LINT_HOME    := $(CACHE)/golangci-lint-$(LINT_VERSION)
LINT         := $(LINT_HOME)/bin/golangci-lint

RUN_FLAGS   ?=
TEST_FLAGS  ?=
BENCH_FLAGS ?=
FUZZ_TIME   ?= 10s
SOAK_TIME   ?= 5m
SIMULATION_TIME ?= 10m
CLUSTER_TIME    ?= 20m

# Tests that find these in their environment soak, so only those that should are given them.
unexport SOAK_TIME CLUSTER_TIME

# Debian and Homebrew put Mosquitto and HAProxy in sbin, which users' PATH lacks.
export PATH := $(PATH):/usr/sbin:/usr/local/sbin:/opt/homebrew/sbin

# Only the race detector needs cgo. One setting lets all other steps share a build.
export CGO_ENABLED := 0

.PHONY: build plugins-wasm run test test-program test-core test-cluster race cross test-tools services services-down services-clean cluster bin/services lint lint-scripts bench profile fuzz soak soak-simulation soak-crashes soak-cluster clean

# The profile guides the compiler. It is not named default.pgo, as go test and the
# linter would then compile every library twice. For that reason tests do without it.
PGO ?= cmd/weir/weir.pgo
test soak-console profile lint-deploy: PGO := off

build: console-if-possible
	$(GO) build -pgo=$(PGO) -ldflags '-X github.com/weirmq/weir/internal/cli.version=$(VERSION)' -o bin/weir ./cmd/weir

# The authenticators that also run as WASM modules.
PLUGINS ?= bin/plugins
plugins-wasm:
	for name in jwt x509 http; do \
		GOOS=wasip1 GOARCH=wasm $(GO) build -buildmode=c-shared -ldflags=-s -o $(PLUGINS)/$$name.wasm ./plugins/$$name/wasm || exit; \
	done

run: build
	@exec bin/weir serve $(RUN_FLAGS)

# The tests get a Kafka and a Redis of their own, which end with them. The race
# detector watches the packages in which the broker's concurrency lives. In those that
# it slows tenfold it watches a sample, and `make race` has it watch everything.
PROTOCOL := ./core/internal/conformance
RACED    := /core|/sdk/native|/plugins/host/internal|/internal/(admin|observe)
SAMPLED  := /core/internal/(powercut|simulation|storage/embedded)$$
SAMPLE   := CutLosesNothingAcknowledged/partitions=3|TestEveryPartAtOnce|TestDuels|AmongConcurrentWrites|WaitForTheDisk|ReadsWaitForADescriptor|TestBackupCuts|TestBackupBegun|TestUnreadBackup|FailsAfterClose|TestStoreAgreesWithModel/seed_1$$
# These have no concurrency of their own, or only that of a stand-in.
UNRACED  := /core/internal/(session|storage/(memory|kafka/streams))$$
PACKAGES  = $(GO) list ./... | grep -v /conformance | grep -E
TEST     := $(GO) test -vet=off -timeout=30m $(TEST_FLAGS)

# Libraries compile sooner unoptimised. Those in which tests spend time are left as they are.
RACE_FLAGS := -race $(foreach path,github.com golang.org google.golang.org,-gcflags='$(path)/...=-dwarf=false -N -l') \
	$(foreach owner,weirmq cockroachdb klauspost,-gcflags='github.com/$(owner)/...=-dwarf=false')
RACE_ENV   := CGO_ENABLED=1 GORACE=atexit_sleep_ms=0
RACE_TEST  := $(RACE_ENV) $(TEST) $(RACE_FLAGS)

# The parts run side by side, as the first spends most of its time waiting.
test: test-tools console examples build bin/services
	WEIR_TEST_BINARY='$(CURDIR)/bin/weir' bin/services with $(MAKE) -j2 --no-print-directory test-program test-core test-cluster test-console

test-program:
	MAKEFLAGS= $(TEST) $$($(PACKAGES) -v '$(RACED)')

test-core:
	$(TEST) -skip '$(SAMPLE)' $$($(PACKAGES) '$(SAMPLED)|$(UNRACED)')
	$(RACE_TEST) $$($(PACKAGES) '$(RACED)' | grep -Ev '$(SAMPLED)|$(UNRACED)')
	$(RACE_ENV) sh .ci/sample '$(SAMPLE)' $(TEST) $(RACE_FLAGS) $$($(PACKAGES) '$(SAMPLED)')
	$(RACE_TEST) $(PROTOCOL) -on=node

test-cluster:
	$(TEST) $(PROTOCOL) -on=cluster

race: test-tools examples bin/services
	CGO_ENABLED=1 bin/services with $(TEST) -race ./...

# These record what later builds are held to: see docs/compatibility.md.
.PHONY: promises fixtures
promises:
	$(GO) generate ./sdk
	$(TEST) -p 1 -run Promised ./internal/testrig/compat $$(find . -name promised_test.go -exec dirname {} \;) -record

fixtures: bin/services
	@sh .ci/test-tools java maven redis
	bin/services with $(TEST) -run RecordFixtures ./internal/e2e -record
	$(MAKE) --no-print-directory promises

test-tools:
	@sh .ci/test-tools

# Kafka on 127.0.0.1:19092 and Redis on 127.0.0.1:16379, left running.
services: bin/services
	@sh .ci/test-tools java maven redis
	@bin/services up

services-down: bin/services
	@bin/services down

services-clean: bin/services
	@bin/services clean

# Three nodes behind HAProxy, until Ctrl-C: see examples/cluster.
cluster: build services
	@sh .ci/test-tools haproxy
	@exec bin/services cluster bin/weir

bin/services:
	@$(GO) build -o $@ ./internal/testrig/services

# It includes go vet, and so the type check. Its cache holds absolute paths, and
# one left by another checkout stops it from skipping generated files.
lint: $(LINT) lint-console
	GOLANGCI_LINT_CACHE='$(CURDIR)/.cache/lint' $(LINT) run --allow-serial-runners ./...

lint-scripts:
	@GO='$(GO)' sh .ci/lint-scripts '$(CACHE)'

cross:
	GOOS=darwin $(GO) vet ./...
	GOOS=windows $(GO) vet ./...

$(LINT):
	@GO='$(GO)' sh .ci/fetch-tool '$(LINT_HOME)' golangci-lint golangci-lint=$(LINT_VERSION) github.com/golangci/golangci-lint/v2/cmd/golangci-lint

# The tables of docs/performance.md: see docs/bench.md. Only some need the examples, or Kafka.
BENCH_NEEDS = $(if $(findstring -saved,$(BENCH_FLAGS)),,$(if $(findstring -setup,$(BENCH_FLAGS)),$(strip $(foreach word,all $(1),$(findstring $(word),$(BENCH_FLAGS)))),yes))
bench: build
	@$(if $(call BENCH_NEEDS,extensions),$(MAKE) --no-print-directory examples)
	@$(if $(call BENCH_NEEDS,extensions cluster sizing),sh .ci/test-tools java maven redis)
	$(GO) run ./internal/bench/compare -weir bin/weir -results .cache/bench $(BENCH_FLAGS)

profile: build
	sh internal/bench/profile bin/weir cmd/weir/weir.pgo

fuzz:
	GO='$(GO)' FUZZ_FLAGS='$(FUZZ_FLAGS)' sh .ci/fuzz $(FUZZ_TIME) '$(FUZZ)'

# See docs/developing.md. Each part can run by itself.
soak: race fuzz soak-console soak-simulation soak-crashes soak-cluster

soak-simulation:
	$(GO) test -c -o bin/simulation.test ./core/internal/simulation
	SOAK_TIME=0 bin/simulation.test -test.run SeedsReplay
	seq $$(getconf _NPROCESSORS_ONLN) | SOAK_TIME=$(SIMULATION_TIME) xargs -P 0 -I {} bin/simulation.test -test.run RandomFaults

soak-crashes: test-tools
	SOAK_TIME=$(SOAK_TIME) $(GO) test -v -count=1 -timeout=0 -run 'Kill|PowerCut|Crash|Storm' ./internal/e2e ./core/internal/powercut

soak-cluster:
	@sh .ci/test-tools java maven redis
	CLUSTER_TIME=$(CLUSTER_TIME) $(GO) test -v -count=1 -timeout=0 -run '^TestSoak$$' ./internal/e2e

include examples/extensions/examples.mk internal/console/console.mk internal/release/release.mk

clean:
	rm -rf bin dist internal/console/files/bundle
