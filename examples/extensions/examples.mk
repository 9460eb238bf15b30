# `make examples` and `make lint-guests`. The Makefile at the root includes this.

EXAMPLES   := examples/extensions
RUST_HOME  := $(CACHE)/rust-1.96.0
NPM_TOOLS  := $(CACHE)/assemblyscript
NPM_BIN    := $(NPM_TOOLS)/node_modules/.bin
WASM_CARGO := --locked --target wasm32-unknown-unknown

# The first two folders exist where the usual compilers cannot build WASM. Cargo
# would warn about make's flags, and with debug information build its macros twice.
GUEST_ENV := MAKEFLAGS= CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0 PATH='$(RUST_HOME)/bin:/opt/homebrew/opt/llvm/bin:$(PATH)' CARGO_TARGET_DIR='$(CURDIR)/bin/cargo'

GO_EXAMPLES := bin/examples/auth-go.wasm bin/examples/file-sink

.PHONY: examples example-files sdk-probes guest-tools guest-env lint-guests lint-rust lint-assemblyscript lint-c rust-examples $(GO_EXAMPLES)

examples: guest-tools
	@$(MAKE) -j2 --no-print-directory example-files

guest-tools:
	@$(GUEST_ENV) sh .ci/guest-tools '$(RUST_HOME)' '$(NPM_TOOLS)'

# The end-to-end tests use these three, which install nothing.
example-files: rust-examples $(GO_EXAMPLES) bin/examples/auth-assemblyscript.wasm bin/examples/auth-c.wasm

# The Rust one has the examples' profile, to use the libraries that were built for them.
sdk-probes: bin/sdk-test.wasm
	@cd sdk/rust && env $(GUEST_ENV) CARGO_PROFILE_RELEASE_LTO=true CARGO_PROFILE_RELEASE_STRIP=debuginfo \
		cargo build --quiet --release $(WASM_CARGO) --example probe

guest-env:
	@printf '%s\n' $(GUEST_ENV)

bin/examples:
	@mkdir -p $@

rust-examples: | bin/examples
	@echo cargo build --release $(WASM_CARGO)
	@cd $(EXAMPLES) && env $(GUEST_ENV) cargo build --quiet --release $(WASM_CARGO)
	@for name in auth-rust registry validator; do \
		built=bin/cargo/wasm32-unknown-unknown/release/$$(echo $$name | tr - _).wasm; \
		cmp -s $$built bin/examples/$$name.wasm || cp $$built bin/examples/$$name.wasm || exit; \
	done

bin/examples/auth-go.wasm: | bin/examples
	GOOS=wasip1 GOARCH=wasm $(GO) build -buildmode=c-shared -buildvcs=false -ldflags=-s -o $@ ./$(EXAMPLES)/auth-go

bin/examples/file-sink: | bin/examples
	CGO_ENABLED=0 $(GO) build -buildvcs=false -o $@ ./$(EXAMPLES)/file-sink

bin/examples/auth-assemblyscript.wasm: $(wildcard $(EXAMPLES)/auth-assemblyscript/*.ts sdk/assemblyscript/*.ts) | bin/examples
	@$(MAKE) --no-print-directory -C $(EXAMPLES)/auth-assemblyscript ASC='$(NPM_BIN)/asc' OUT=../../../$@

bin/examples/auth-c.wasm: $(wildcard $(EXAMPLES)/auth-c/*.[ch]) | bin/examples
	@env $(GUEST_ENV) $(MAKE) --no-print-directory -C $(EXAMPLES)/auth-c OUT=../../../$@

bin/sdk-test.wasm: $(wildcard sdk/assemblyscript/*.ts sdk/assemblyscript/test/*.ts) | bin/examples
	'$(NPM_BIN)/asc' sdk/assemblyscript/test/guest.ts --exportStart _initialize --outFile $@

# The linters and unit tests of the extensions' other languages.
lint-guests: guest-tools
	@$(MAKE) -j2 --no-print-directory lint-rust lint-assemblyscript lint-c

lint-rust:
	@export $(GUEST_ENV); set -ex; cd sdk/rust; cargo clippy --quiet $(WASM_CARGO) -- -D warnings
	@export $(GUEST_ENV); set -ex; for folder in sdk/rust $(EXAMPLES); do ( \
		cd $$folder; \
		cargo fmt --check; \
		cargo clippy --quiet --locked --all-targets -- -D warnings; \
		cargo test --quiet --locked; \
	) done

lint-assemblyscript: bin/sdk-test.wasm
	cd sdk/assemblyscript && '$(NPM_BIN)/biome' ci --error-on-warnings . ../../$(EXAMPLES)/auth-assemblyscript
	GUEST_WASM=bin/sdk-test.wasm node --test --test-reporter=spec sdk/assemblyscript/test/sdk.test.js

lint-c:
	@export $(GUEST_ENV); set -x; clang --target=wasm32 -std=c11 -ffreestanding -fsyntax-only -Werror \
		-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wcast-qual -Wmissing-prototypes -Wstrict-prototypes $(EXAMPLES)/auth-c/*.c
