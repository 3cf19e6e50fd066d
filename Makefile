PREFIX  ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
HOST    := $(shell go env GOOS)-$(shell go env GOARCH)
GUESTS  := $(sort linux-amd64 linux-arm64 $(HOST))
TOOLS   := bin/tools
BUF     := $(TOOLS)/buf
PROTO_TOOLS := $(BUF) $(TOOLS)/protoc-gen-go $(TOOLS)/protoc-gen-go-grpc bin/proto-deps

.PHONY: build guests install demo test test-images bench lint generate clean

build: guests
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o bin/greenlight ./cmd/greenlight

# The executor embeds these: Linux for containers, this machine's for the local back end.
guests:
	@for target in $(GUESTS); do \
	  CGO_ENABLED=0 GOOS=$${target%-*} GOARCH=$${target#*-} go build -trimpath -buildvcs=false -ldflags '-s -w' \
	    -o services/executor/guestbin/built/guest-$$target ./cmd/greenlight-guest || exit; \
	done

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/greenlight '$(DESTDIR)$(PREFIX)/bin/'

demo: build
	@go run ./examples/demo -example $(or $(EXAMPLE),shop)

test: guests $(TOOLS)/grpcurl $(TOOLS)/gotestsum
	@tests/run $(TESTFLAGS)

test-images:
	@tests/images

bench: guests
	go test -run '^$$' -bench . -benchtime 200x ./services/executor/sandbox/ ./internal/journal/

lint: $(TOOLS)/golangci-lint $(PROTO_TOOLS)
	$(BUF) lint proto
	$(BUF) format --diff --exit-code proto
	rm -rf bin/generated && $(BUF) generate --output bin/generated && diff -r bin/generated/gen gen
	go vet ./... ./tests/...
	GOWORK=off GOOS=darwin go build ./cmd/greenlight-guest ./services/executor/guest
	GOWORK=off go mod tidy -diff
	$(TOOLS)/golangci-lint run ./... ./tests/...
	cd tools && GOWORK=off ../$(TOOLS)/golangci-lint run ./...

generate: $(PROTO_TOOLS)
	$(BUF) format --write proto
	$(BUF) generate --clean

clean:
	rm -rf bin services/executor/guestbin/built/guest-*

$(TOOLS)/%: tools/go.mod
	cd tools && GOWORK=off go build -o ../$@ $$(GOWORK=off go list tool | grep '/$*$$')
	@touch $@

bin/proto-deps: tools/go.mod tools/protodeps/main.go
	cd tools && GOWORK=off go run ./protodeps ../$@
	@touch $@
