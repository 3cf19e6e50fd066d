PREFIX  ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
HOST    := $(shell go env GOOS)-$(shell go env GOARCH)
GUESTS  := $(sort linux-amd64 linux-arm64 $(HOST))
TARGETS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
IMAGE   ?= greenlight:dev
# Linters and tools compile with a release's settings too, so that a cold cache is filled once for all of them.
SHARED  := CGO_ENABLED=0 GOFLAGS='$(shell go env GOFLAGS) -trimpath'
BUILD   := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
TOOLS   := bin/tools
RELEASED := tests/testdata/released
WEB_SCRIPTS := services/gateway/internal/web/static
BUF     := $(TOOLS)/buf
PROTO_TOOLS := $(BUF) $(TOOLS)/protoc-gen-go $(TOOLS)/protoc-gen-go-grpc bin/proto-deps

.PHONY: build guests install release image demo test-quick test test-images test-install test-engine test-k8s bench bench-parts chaos eval fuzz lint lint-scripts generate docs freeze clean

build: guests
	$(BUILD) -o bin/greenlight ./cmd/greenlight

# The executor embeds these: Linux for containers, this machine's for the local back end.
guests:
	@rm -f $(filter-out $(GUESTS:%=services/executor/internal/guestbin/built/guest-%),$(wildcard services/executor/internal/guestbin/built/guest-*))
	@for target in $(GUESTS); do \
	  CGO_ENABLED=0 GOOS=$${target%-*} GOARCH=$${target#*-} go build -trimpath -buildvcs=false -ldflags '-s -w' \
	    -o services/executor/internal/guestbin/built/guest-$$target ./cmd/greenlight-guest || exit; \
	done

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/greenlight '$(DESTDIR)$(PREFIX)/bin/'

release:
	rm -rf bin/release
	@for target in $(TARGETS); do \
	  name=greenlight-$(VERSION)-$$target && echo bin/release/$$name.tar.gz && \
	  $(MAKE) --no-print-directory guests HOST=$$target && \
	  GOOS=$${target%-*} GOARCH=$${target#*-} $(BUILD) -o bin/release/$$name/greenlight ./cmd/greenlight && \
	  cp -R LICENSE README.md action.yml docs deploy examples proto bin/release/$$name/ && \
	  tar -czf bin/release/$$name.tar.gz -C bin/release $$name && rm -r bin/release/$$name || exit; \
	done
	cd bin/release && shasum -a 256 *.tar.gz > SHA256SUMS
	@$(MAKE) --no-print-directory guests

image:
	docker build $(BUILDFLAGS) --build-arg VERSION=$(VERSION) --tag $(IMAGE) .

demo: build
	@go run ./examples/demo -example $(or $(EXAMPLE),shop) $(if $(OPEN),-open)

# All but the tests that start containers, the built program or a language's test runner.
test-quick: guests
	go test -short -vet=off ./... ./tests/deploy

test: guests $(TOOLS)/grpcurl $(TOOLS)/gotestsum $(if $(shell command -v npm),bin/runners) $(if $(shell command -v python3),bin/venv)
	@tests/run $(TESTFLAGS)

test-images:
	@tests/images

test-install:
	@tests/install

# The back ends' suite and whole runs, on the engine that DOCKER_HOST names.
test-engine: guests test-images
	@tests/engine $(TESTFLAGS)

test-k8s: image test-images
	@go run ./tests/k8s -image $(IMAGE) $(K8SFLAGS)

bench: build test-images
	@go run ./tests/bench $(BENCHFLAGS)

bench-parts: guests
	go test -run '^$$' -bench . -benchtime 200x ./services/executor/internal/backend/ ./internal/journal/
	go test -run '^$$' -bench . -benchtime 1x ./internal/runners/report/ ./services/verifier/
	go test -run '^$$' -bench . -benchtime 5x ./tests/chaos/

lint: $(TOOLS)/golangci-lint $(PROTO_TOOLS)
	$(BUF) lint proto
	$(BUF) breaking proto --against $(RELEASED)/api.binpb.gz
	$(BUF) format --diff --exit-code proto
	rm -rf bin/generated && $(BUF) generate --output bin/generated && diff -r bin/generated/gen gen
	$(SHARED) GOWORK=off GOOS=darwin go build ./cmd/greenlight-guest ./services/executor/guest
	GOWORK=off go mod tidy -diff
	$(SHARED) $(TOOLS)/golangci-lint run ./... ./tests/...
	cd tools && $(SHARED) GOWORK=off ../$(TOOLS)/golangci-lint run ./...

# The hooks for test runners, the review page's scripts, the Python example, the shell scripts and the workflows.
lint-scripts: bin/runners bin/venv $(TOOLS)/actionlint
	bin/venv/bin/ruff check --no-cache --config tests/scripts/ruff.toml services examples
	bin/venv/bin/mypy --strict --cache-dir bin/mypy services/executor/internal/hooks/sitecustomize.py examples/shop-python/cart.py examples/client-python/client.py
	bin/runners/node_modules/.bin/oxlint --deny-warnings services/executor/internal/hooks $(WEB_SCRIPTS) tests/browser
	cd bin/runners && node_modules/.bin/tsc --noEmit --allowJs --checkJs --strict --module node16 --types node ../../services/executor/internal/hooks/*.?js
	bin/runners/node_modules/.bin/tsc --noEmit --allowJs --checkJs --strict --target es2022 --module es2022 $(WEB_SCRIPTS)/*.js
	bin/venv/bin/shellcheck .ci/run tests/run tests/images tests/install tests/engine services/executor/internal/hooks/*.sh deploy/ci/*.sh
	@# With the action as a local one, actionlint holds the recipes to action.yml.
	for workflow in .github/workflows/*.yml deploy/ci/github-*.yml; do \
	  sed 's,uses: [^ ]*/greenlight@.*,uses: ./,' $$workflow | \
	    $(TOOLS)/actionlint -shellcheck bin/venv/bin/shellcheck -stdin-filename $$workflow - || exit; \
	done

eval: build test-images
	@go run ./tests/eval $(EVALFLAGS)

chaos: guests test-images
	go test -count 1 -timeout 0 -v ./tests/chaos -faults $(or $(FAULTS),1000) -seed $(or $(SEED),1)

fuzz:
	for package in internal/runners/report services/executor/internal/workspace services/gateway/internal/delivery; do \
	  go test -run '^$$' -fuzz . -fuzzminimizetime 10x -fuzztime $(or $(FUZZTIME),1m) ./$$package/ || exit; \
	done

generate: $(PROTO_TOOLS)
	$(BUF) format --write proto
	$(BUF) generate --clean

# Writes docs/commands.md from the program's commands, flags and help texts, and docs/metrics.md from its instruments.
docs: guests
	$(SHARED) go test -count 1 -vet=off ./cmd/greenlight/internal/cli ./internal/telemetry -run TheReferenceIsCurrent -update

# Records what later releases must keep.
freeze: guests $(PROTO_TOOLS)
	$(BUF) breaking proto --against $(RELEASED)/api.binpb.gz
	$(BUF) build proto --exclude-source-info --output $(RELEASED)/api.binpb.gz
	go test -count 1 ./tests -run ReleasedFlags -freeze

clean:
	rm -rf bin services/executor/internal/guestbin/built/guest-*

$(TOOLS)/%: tools/go.mod
	cd tools && $(SHARED) GOWORK=off go build -o ../$@ $$(GOWORK=off go list tool | grep '/$*$$')
	@touch $@

# It needs another version of a YAML library than the tools in tools/go.mod do.
$(TOOLS)/actionlint:
	$(SHARED) GOBIN='$(CURDIR)/$(TOOLS)' go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

bin/proto-deps: tools/go.mod tools/protodeps/main.go
	cd tools && $(SHARED) GOWORK=off go run ./protodeps ../$@
	@touch $@

bin/runners: tests/scripts/package.json
	mkdir -p $@ && cp $< $@/ && npm install --prefix $@ --silent --no-package-lock
	npm install --prefix $@/old --silent --no-package-lock vitest@1.6.1
	@touch $@

bin/venv: tests/scripts/requirements.txt
	python3 -m venv $@ && $@/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
