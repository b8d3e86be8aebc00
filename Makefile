export CGO_ENABLED := 0

ENV ?= sandbox
STACK ?= examples-$(ENV)
# The processor of the Lambda functions.
ARCH ?= arm64
GOBIN ?= $(or $(shell go env GOBIN),$(shell go env GOPATH)/bin)
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64

BOOTSTRAP := go build -trimpath -buildvcs=false -tags lambda.norpc,gomailnotpl -ldflags '-s -w -funcalign=16'
TEST := TADKA_SKIPS='$(CURDIR)/.skips' go test -timeout 22m
# The runtime variants of the architectures in $(1).
bootstraps = $(foreach arch,$(1),$(foreach variant,core sql full console,bin/tadka-bootstrap-$(variant)-$(arch)))

.PHONY: build tadka install install-rig demo test lint bench template deploy localstack smoke release clean

build: tadka $(call bootstraps,$(ARCH))

tadka:
	go build -o bin/tadka ./infra/cmd/tadka

bin/tadka-bootstrap-%: FORCE
	GOOS=linux GOARCH=$(word 2,$(subst -, ,$*)) $(BOOTSTRAP) -o $@ ./infra/cmd/bootstrap/$(word 1,$(subst -, ,$*))

install: build
	mkdir -p '$(GOBIN)'
	install bin/tadka bin/tadka-bootstrap-* '$(GOBIN)'

# The rig runs functions on this machine's own processor.
install-rig: $(call bootstraps,$(shell go env GOARCH)) install
	GOBIN='$(GOBIN)' go install ./localstack/cmd/tadka-rig

demo: tadka
	bin/tadka run demo --input events/demo.json
	bin/tadka jobs list --limit 7

# The end-to-end scenarios have real deadlines, so only the simulation, which has none, runs beside them.
test:
	@: > .skips
	nice -n 19 env $(TEST) ./shared/simulation & \
		$(TEST) $$(go list ./... | grep -v -e '/localstack$$' -e '/simulation$$') && $(TEST) ./localstack; \
		status=$$?; wait $$! && exit $$status
	@while read -r line; do echo "$$line"; done < .skips

lint:
	golangci-lint run ./...
	go vet ./...

bench:
	go test -p 1 -run '^$$' -bench . -benchmem -timeout 60m ./...

template: build
	bin/tadka build --arch $(ARCH)

deploy: build
	bin/tadka --env $(ENV) --stack $(STACK) build --arch $(ARCH)
	sam deploy --stack-name $(STACK) --template-file template.yaml --parameter-overrides Environment=$(ENV) \
		--resolve-s3 --capabilities CAPABILITY_IAM CAPABILITY_AUTO_EXPAND --no-fail-on-empty-changeset

localstack: export TADKA_LAYER_DIRECTORY := $(CURDIR)/bin/localstack-layer
localstack: bin/tadka-bootstrap-full-$(shell go env GOARCH)
	mkdir -p '$(CURDIR)/bin/localstack-layer'
	install $< '$(CURDIR)/bin/localstack-layer/bootstrap'
	docker compose -f localstack/compose.yaml up --wait
	TADKA_NO_SKIP=1 TADKA_ENDPOINT=http://127.0.0.1:4566 go test -count 1 -timeout 60m ./localstack/...

# Deploys a temporary stack with your AWS credentials, tests it and deletes it.
smoke:
	TADKA_NO_SKIP=1 go test -count 1 -v -timeout 30m ./localstack -run '^TestSmoke$$' -smoke-target account

release: $(call bootstraps,arm64 amd64) $(PLATFORMS:%=dist/tadka-%)

dist/tadka-%: $(call bootstraps,arm64 amd64)
	rm -rf $@ $@.*
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) go build -trimpath \
		-ldflags '-s -w -X github.com/tadka/tadka/infra/cli.release=$(VERSION)' -o $@/ ./infra/cmd/tadka
	cp -R $^ README.md CHANGELOG.md docs $@
	cd dist && $(if $(findstring windows,$*),zip -qr tadka-$*.zip,tar -czf tadka-$*.tar.gz) tadka-$*
	rm -rf $@

clean:
	rm -rf bin dist .tadka/build

FORCE:
