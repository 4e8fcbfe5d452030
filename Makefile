VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)

.PHONY: build quick test lint ci generate packages image bench profile soak chaos drill clean

build: ## bin/natslag, static and stamped with its version
	deploy/compile bin/natslag $(VERSION)

quick: ## the tests that start no server, in seconds
	go test -short ./...

test:
	go test ./...

lint:
	.ci/lint

ci:
	.ci/run

generate: ## the dashboards, and the alarms for newer Netdata
	go generate ./...

packages: ## .deb, .rpm and archives in dist/
	deploy/packaging/build

image: ## an OCI image for amd64 and arm64 in dist/image, with no container engine
	rm -rf dist/image
	go run ./deploy/image -version $(VERSION)

bench: build ## natslag beside prometheus-nats-exporter; it fails on a regression
	NATSLAG_TEST_SERVER="$$(.ci/tools nats-servers exporter)/bin/nats-server-2.15.3" \
		go test -tags bench -count=1 -timeout 30m -v ./test/bench

profile: ## deploy/gather.pgo, which tells the compiler what a gather runs most
	NATSLAG_TEST_SERVER="$$(.ci/tools nats-servers)/bin/nats-server-2.15.3" \
		CGO_ENABLED=0 go test -tags bench -trimpath -run '^$$' -bench Gather -benchtime 80x -o bin/bench.test -cpuprofile bin/gather.prof ./test/bench
	go tool pprof -proto bin/bench.test bin/gather.prof >deploy/gather.pgo

soak: ## ten minutes of faults
	NATSLAG_TEST_SERVER="$$(.ci/tools nats-servers)/bin/nats-server-2.15.3" \
		go test -tags soak -count=1 -timeout 20m -v ./test/soak

chaos: build ## ten minutes or more of random faults, with every verdict set against the truth; CHAOS takes flags
	.ci/tools nats-servers >/dev/null
	go test -tags chaos -count=1 -timeout 30m -v ./test/chaos $(CHAOS)

drill: ## fails over 200 estates and back, on two server versions; DRILL takes flags
	tools=$$(.ci/tools nats-servers); for version in 2.12.15 2.15.3; do \
		NATSLAG_TEST_SERVER="$$tools/bin/nats-server-$$version" \
		go test -count=1 -timeout 30m -parallel 2 -v ./test/drill -estates 200 -clusters $(DRILL) || exit; \
	done

clean:
	rm -rf bin dist
