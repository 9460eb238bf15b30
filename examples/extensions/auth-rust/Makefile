CARGO_TARGET_DIR ?= target

.PHONY: build
build:
	cargo build --release --target wasm32-unknown-unknown --target-dir $(CARGO_TARGET_DIR)
	cp $(CARGO_TARGET_DIR)/wasm32-unknown-unknown/release/auth_rust.wasm auth-rust.wasm
