PREFIX ?= /usr/local
GO ?= go

# Each stage of a start pays for all that is linked in, so leave out what cordon never uses.
TAGS := netgo osusergo runc_nocriu urfave_cli_no_docs urfave_cli_no_suggest landlocktsync
# libseccomp compiles the profiles of foreign bundles. `make SECCOMP=` builds without it.
SECCOMP ?= seccomp
TAGS += $(SECCOMP)
# Other tools' names for cordon. They get a folder of their own, so that no real bwrap is shadowed.
LINKS := bwrap codex-linux-sandbox codex-linux-sandbox-x64 codex-linux-sandbox-arm64
STAMP := -X github.com/cordon-sandbox/cordon/internal/base/buildinfo.linkedCommit=$(shell git describe --always --dirty --abbrev=40 --exclude='*' 2>/dev/null)
LINT_VERSION := v2.15.0
LINT := bin/tools/golangci-lint-$(LINT_VERSION)
RUNC_VERSION := v1.5.3
RUNC := bin/tools/runc-$(RUNC_VERSION)/runc
NFPM_VERSION := v2.45.2
NFPM := bin/tools/nfpm-$(NFPM_VERSION)/nfpm
AGENTS := bin/tools/agents
NODE_SDK := sdk/node/lib/index.js
TARGETS := linux/amd64 linux/arm64 linux/arm linux/386 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

# `SHORT=1` gives the longest targets the form that CI has time for. integration/kernels/guests reads it too.
ifeq ($(SHORT),1)
STRESS_RUNS ?= 200
BENCHFLAGS ?= -rounds 10 -only 'start|stages|scale|undo|memory|bundle'
# In these, cordon does the most at once.
CONCURRENT_PACKAGES := ./internal/network/... ./internal/ipc/... ./internal/supervisor/... ./internal/named ./internal/mediate/... \
	./internal/agent/... ./internal/workspace/layer ./internal/gate/mcpserver ./sandbox ./seccomp/notify
CONCURRENT_TESTS := TestNetwork|TestAStorm|TestANamed|TestManyC|TestTheProtocol|TestNothingSurvives|TestGuards/landlock/layer|TestAdvice/./paths|TestScripts/(named_life|bare_loopback)
PROJECTS ?= TestUnprivileged/TestProjects
endif
PROJECTS ?= TestProjects|TestUnprivileged/TestProjects

.PHONY: build demo test test-engines test-tools test-projects test-agents test-kernels test-vagrant test-windows test-race test-install test-sdk
.PHONY: cover stress fuzz lint cross docs bench dist install clean

build: ## a static bin/cordon
	@scripts/need build $(SECCOMP)
	CGO_ENABLED=1 $(GO) build -trimpath -tags '$(TAGS)' -ldflags '-s -w $(STAMP) -linkmode external -extldflags -static' -o bin/cordon ./cmd/cordon

demo: build ## show a write being refused
	@scripts/demo

test: build ## every test but the heavy rigs; as root, also those that need root
	@scripts/need test
	CORDON_BIN='$(CURDIR)/bin/cordon' $(GO) test -count=1 -timeout 20m -parallel 4 -trimpath -tags '$(TAGS)' $(TESTFLAGS) ./...

cover: ## statement coverage of the unit and integration tests together; the profile is bin/cover.out
	@scripts/need build $(SECCOMP) test
	scripts/cover '$(TAGS)' $(TESTFLAGS)

test-engines: build ## containerd, Podman, Kubernetes, the OCI suite and runc; needs root
	@scripts/need test engines
	CORDON_BIN='$(CURDIR)/bin/cordon' $(GO) test -count=1 -tags engines -timeout 20m $(TESTFLAGS) ./integration/engines

test-tools: build ## real compilers, package managers and terminal programs
	@scripts/need test tools
	@scripts/fetch-tools bin/tools/toolchains
	CORDON_BIN='$(CURDIR)/bin/cordon' CORDON_TEST_TOOLS='$(CURDIR)/bin/tools/toolchains' \
		$(GO) test -count=1 -trimpath -tags '$(TAGS) toolchains' -run 'TestTools|TestUnprivileged/TestTools' $(TESTFLAGS) ./integration

test-projects: build ## small real projects, built and tested in both Linux backends
	@scripts/need test tools projects
	@scripts/fetch-tools bin/tools/toolchains
	@scripts/fetch-registry bin/tools/toolchains/registry
	CORDON_BIN='$(CURDIR)/bin/cordon' CORDON_TEST_TOOLS='$(CURDIR)/bin/tools/toolchains' \
		$(GO) test -count=1 -trimpath -tags '$(TAGS) projects' -run '$(PROJECTS)' $(TESTFLAGS) ./integration

test-agents: build ## Claude Code, Codex, Gemini CLI and opencode, against an API on loopback
	@scripts/need test npm
	@scripts/fetch-tools bin/tools/toolchains
	@scripts/fetch-agents $(AGENTS)
	CORDON_BIN='$(CURDIR)/bin/cordon' CORDON_TEST_TOOLS='$(CURDIR)/bin/tools/toolchains:$(CURDIR)/$(AGENTS)' \
		$(GO) test -count=1 -trimpath -tags '$(TAGS) agents' -run 'TestAgent|TestUnprivileged/TestAgent' $(TESTFLAGS) ./integration

test-kernels: build ## the integration tests on Debian's kernels, under QEMU
	@scripts/need kernels
	integration/kernels/run

test-vagrant: build ## the same in Vagrant's boxless machine; needs root
	@scripts/need kernels vagrant
	integration/kernels/run --vagrant

test-windows: build ## MXC's parser, and the Windows build under Wine
	@scripts/need windows
	scripts/test-windows '$(TAGS)'

# Static, since some tests put themselves in a container.
RACE = -race -trimpath -tags '$(TAGS)' -ldflags '-linkmode external -extldflags -static'
RACE_TEST = CORDON_BIN='$(CURDIR)/bin/cordon-race' GORACE=atexit_sleep_ms=0 $(GO) test $(RACE) -count=1 -timeout 40m -parallel 4 $(TESTFLAGS)
test-race: ## the tests, and cordon itself, under the race detector
	@scripts/need build $(SECCOMP) test
	CGO_ENABLED=1 $(GO) build $(RACE) -o bin/cordon-race ./cmd/cordon
	$(RACE_TEST) $(or $(CONCURRENT_PACKAGES),./...)
	$(if $(CONCURRENT_TESTS),$(RACE_TEST) -run '$(CONCURRENT_TESTS)' ./integration)

test-install: build dist ## the package, the archives, go install, and a program in another module; needs root
	@scripts/need install sdk
	scripts/test-install

test-sdk: build $(NODE_SDK) ## the Python and TypeScript packages: their checkers, and their tests once installed
	@scripts/need test sdk
	scripts/test-sdk

sdk/node/node_modules/.package-lock.json: sdk/node/package-lock.json
	@scripts/need npm
	cd sdk/node && npm ci --silent --no-audit --no-fund --ignore-scripts

$(NODE_SDK): sdk/node/node_modules/.package-lock.json sdk/node/tsconfig.json $(wildcard sdk/node/src/*)
	cd sdk/node && rm -rf lib && node_modules/.bin/tsc --noEmitOnError

STRESS_RUNS ?= 5000
stress: build ## many runs at once, killed runs, and a host that is short of everything
	@scripts/need test
	CORDON_BIN='$(CURDIR)/bin/cordon' CORDON_TEST_RUNS=$(STRESS_RUNS) \
		$(GO) test -count=1 -timeout 1h -trimpath -tags '$(TAGS) stress' -run 'TestStress|TestUnprivileged/TestStress' $(TESTFLAGS) ./integration
	CORDON_BIN='$(CURDIR)/bin/cordon' CORDON_TEST_RACES=100000 \
		$(GO) test -count=1 -trimpath -tags '$(TAGS) stress' -run 'TestNoRace|TestScripts/bare_races' $(TESTFLAGS) ./integration

FUZZ_TIME ?= 1m
fuzz: build ## each parser in turn
	CORDON_BIN='$(CURDIR)/bin/cordon' scripts/fuzz $(FUZZ_TIME)

docs: ## the reference, the man page, the completions, the tables of walls and the packages' options, from the code
	CORDON_TEST_UPDATE=1 $(GO) test -count=1 -run 'IsCurrent|ShowsTheTable' ./internal/cli ./internal/backend ./internal/reference ./sdk

# With -trimpath, checkouts share cgo's cached output, which names the files of the first.
# The linter opens those. -D changes nothing here but the cache's key.
lint: $(LINT)
	GOFLAGS="$$($(GO) env GOFLAGS) -gcflags=./...=-D=$$(pwd | cksum | tr -d ' ')" $(LINT) run

$(LINT):
	GOBIN='$(CURDIR)/bin/tools' $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/tools/golangci-lint $@

cross: ## type-check the source, tests too, for every target; with the flags of dist, to share its work
	@for target in $(TARGETS); do \
		echo "vet $$target"; \
		GOOS=$${target%/*} GOARCH=$${target#*/} CGO_ENABLED=0 $(GO) vet -trimpath -tags '$(TAGS)' ./... || exit; \
	done

$(RUNC):
	@scripts/need build seccomp
	GOBIN='$(CURDIR)/$(@D)' $(GO) install -tags seccomp github.com/opencontainers/runc@$(RUNC_VERSION)

bench: build $(RUNC) $(NODE_SDK) ## start-up time and memory, beside peers
	@scripts/need bench sdk
	@scripts/fetch-agents $(AGENTS)
	$(GO) run ./integration/bench -cordon bin/cordon -runc $(RUNC) -peers $(AGENTS) $(BENCHFLAGS)

$(NFPM):
	GOBIN='$(CURDIR)/$(@D)' $(GO) install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

dist: $(NFPM) $(NODE_SDK) ## archives, Debian packages, wheels, npm packages, licences and checksums, in dist/
	@scripts/need build seccomp dist
	scripts/dist '$(TAGS)' '$(STAMP)' $(NFPM)

install: ## run `make build` first, so that root need not compile
	@test -x bin/cordon || $(MAKE) build
	install -D -m 755 bin/cordon '$(DESTDIR)$(PREFIX)/bin/cordon'
	ln -sf cordon '$(DESTDIR)$(PREFIX)/bin/cordon-shell'
	install -D -m 644 deploy/man/cordon.1 '$(DESTDIR)$(PREFIX)/share/man/man1/cordon.1'
	install -D -m 644 deploy/completions/cordon.bash '$(DESTDIR)$(PREFIX)/share/bash-completion/completions/cordon'
	install -D -m 644 deploy/completions/_cordon '$(DESTDIR)$(PREFIX)/share/zsh/site-functions/_cordon'
	install -D -m 644 deploy/completions/cordon.fish '$(DESTDIR)$(PREFIX)/share/fish/vendor_completions.d/cordon.fish'
	install -d '$(DESTDIR)$(PREFIX)/libexec/cordon'
	for name in $(LINKS); do ln -sf ../../bin/cordon '$(DESTDIR)$(PREFIX)/libexec/cordon/'$$name || exit; done

clean:
	rm -rf bin dist sdk/node/build sdk/node/lib sdk/node/node_modules
