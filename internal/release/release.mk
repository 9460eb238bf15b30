# Archives, packages and the deployment examples. The Makefile at the root includes this.

TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DIST    ?= dist

DEPLOY_TOOLS := $(CACHE)/deploy-tools

.PHONY: release lint-deploy

# Unlike `make build`, it fails without the console.
release: console
	GO='$(GO)' PGO='$(PGO)' sh internal/release/build '$(VERSION)' '$(DIST)' $(TARGETS)

lint-deploy: build
	@sh .ci/test-tools haproxy openssl
	sh internal/release/lint-deploy bin/weir '$(DEPLOY_TOOLS)'
