# The web console. The Makefile at the root includes this.

WEB       := internal/console/web
NPM_DONE  := $(WEB)/node_modules/.installed
API_TYPES := $(WEB)/src/api/schema.d.ts
BUNDLE    := internal/console/files/bundle/index.html.gz
HAS_NODE  := command -v npm >/dev/null && [ "$$(node -p 'parseInt(process.versions.node) >= 20' 2>/dev/null)" = true ]

# Folders are listed too, so that a deleted file counts as a change.
WEB_SOURCES := $(shell find $(WEB)/src $(WEB)/scripts/build.js ! -name schema.d.ts ! -name api)
API_SOURCES := $(filter-out %_test.go,$(wildcard internal/admin/api/*.go internal/control/*.go))

# A bundle that cannot be rebuilt is kept only if it is of this source: an older one may not fit the API.
do_without = if [ ! -f $(BUNDLE) ] || [ -n "$$(find $(WEB)/src $(WEB)/package-lock.json -type f ! -name schema.d.ts -newer $(BUNDLE))" ]; then \
	rm -rf $(dir $(BUNDLE)); echo 'Not building the web console, $(1). The broker works without it.' >&2; fi

.PHONY: console console-if-possible console-tools lint-console test-console soak-console

console: $(BUNDLE) $(API_TYPES)

# A machine that cannot get the console's tools still gets a broker. A fault in the
# console's own source fails the build.
console-if-possible:
	@if $(MAKE) --no-print-directory --question $(BUNDLE); then :; \
	elif ! { $(HAS_NODE); }; then \
		$(call do_without,which needs Node.js 20 or newer); \
	elif ! $(MAKE) --no-print-directory --silent $(NPM_DONE) NPM_FLAGS='--fetch-retries=0 --fetch-timeout=20000'; then \
		$(call do_without,as npm could not fetch its packages); \
	else $(MAKE) --no-print-directory console; fi

console-tools:
	@sh .ci/test-tools npm

$(NPM_DONE): $(WEB)/package-lock.json
	@$(HAS_NODE) || { echo 'The web console needs Node.js 20 or newer, with npm (https://nodejs.org).' >&2; exit 1; }
	@echo "Fetching the web console's packages from npm into $(WEB)/node_modules"
	@cd $(WEB) && npm ci --prefer-offline --loglevel=error $(NPM_FLAGS)
	@touch $@

# The program that describes the API runs here, whatever the broker is built for.
$(API_TYPES): $(API_SOURCES) $(NPM_DONE)
	cd $(WEB) && GO='$(GO)' GOOS= GOARCH= npm run --silent types

$(BUNDLE): $(WEB_SOURCES) $(NPM_DONE)
	cd $(WEB) && npm run --silent build

lint-console: console-tools
	@$(MAKE) --no-print-directory --silent $(API_TYPES)
	cd $(WEB) && npm run --silent lint

# CONSOLE_TESTS picks files of web/test by name: make build test-console CONSOLE_TESTS=sessions
test-console:
	@sh .ci/test-tools chromium openssl
	cd $(WEB) && npm test --silent -- $(CONSOLE_TESTS)

# The same tests in a page that lags, by up to so many milliseconds at each step.
CONSOLE_LAG ?= 500
soak-console: test-tools console build bin/services
	WEIR_TEST_LAG=$(CONSOLE_LAG) bin/services with $(MAKE) --no-print-directory test-console
