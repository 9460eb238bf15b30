OUT ?= auth-go.wasm

.PHONY: build native
build:
	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -ldflags=-s -o $(OUT) .

# The same source as a plugin that runs in a process of its own.
native:
	go build -o bin/auth-go .
