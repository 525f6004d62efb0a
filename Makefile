export CGO_ENABLED = 0

DAY ?= bin/day.itch
DIST ?= bin/dist

.PHONY: build demo test lint lint-js bench dist clean

build:
	go build -o bin/twinfeed ./cmd/twinfeed

# It prints the address of the live page. make demo FOR=30s stops then and checks every book.
demo: build
	bin/twinfeed demo $(if $(FOR),--for $(FOR)) $(ARGS)

test:
	go test ./...

lint:
	golangci-lint run

# Checks the types of the page and its client, after npm ci.
lint-js:
	npm run --silent check

# make bench DAY=FILE PEER=COMMAND, and likewise TUNED, RING_PEER and SOCKET_PEER.
# bin/measure all --help says what each must do; docs/performance.md has the method.
bench: build $(DAY)
	go build -o bin/measure ./bench/measure
	go build -C bench/peers -o ../../bin/centrifuge ./centrifuge
	bin/measure --twinfeed bin/twinfeed --day '$(DAY)' --peer '$(PEER)' --tuned-peer '$(TUNED)' \
		--ring-peer '$(RING_PEER)' --socket-peer '$(SOCKET_PEER)' $(ARGS)

bin/day.itch: | build
	bin/twinfeed sim --day-file $@ --symbols 8000 --live-orders 1500000 --messages 30000000 --rate 1000000

dist:
	scripts/dist.sh '$(DIST)'

clean:
	rm -rf bin
