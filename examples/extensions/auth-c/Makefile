OUT   ?= auth-c.wasm
CLANG ?= clang

.PHONY: build
build:
	$(CLANG) --target=wasm32 -std=c11 -O2 -Wall -Wextra -ffreestanding -nostdlib -mbulk-memory \
		-Wl,--no-entry,--stack-first $(CFLAGS) -o $(OUT) $(wildcard *.c)
