OUT ?= auth-assemblyscript.wasm
ASC ?= node_modules/.bin/asc

.PHONY: build
build: $(ASC)
	$(ASC) index.ts --outFile $(OUT) --optimize --exportStart _initialize

node_modules/.bin/asc: package.json
	npm install --no-audit --no-fund
	@touch $@
