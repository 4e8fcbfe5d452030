version: "2"

run:
  build-tags: [integration, function, screenshot, bench, soak, chaos, record]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/natslag/natslag]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - gosec
    - nilerr
    - nilnil
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After)$
          msg: judging takes every time from the snapshot
    gosec:
      # errcheck covers unhandled errors.
      excludes: [G104]
    testifylint:
      # Metrics that are counts, or are passed through, compare exactly.
      disable: [float-compare]
    depguard:
      # Data flows one way: read (transport, wire) -> view -> snapshot -> evidence -> freshness, with diagnose -> metrics -> host.
      # The strict lists also keep I/O out of judging.
      rules:
        snapshot:
          list-mode: strict
          files: ["**/internal/snapshot/*.go", "!$test"]
          allow: [cmp, errors, math, slices, strconv, strings, time]
        record:
          list-mode: strict
          files: ["**/internal/record/*.go", "!$test"]
          allow: [errors, slices, time, github.com/go-json-experiment/json/jsontext, github.com/natslag/natslag/internal/snapshot]
        evidence:
          list-mode: strict
          files: ["**/internal/evidence/*.go", "**/internal/risk/*.go", "**/internal/verdict/*.go", "**/internal/words/*.go", "**/internal/groups/*.go", "!$test"]
          allow:
            - cmp
            - fmt
            - slices
            - sort
            - strings
            - time
            - github.com/natslag/natslag/internal/record
            - github.com/natslag/natslag/internal/snapshot
            - github.com/natslag/natslag/internal/verdict
            - github.com/natslag/natslag/internal/words
        topology:
          list-mode: strict
          files: ["**/internal/topology/*.go", "!$test"]
          allow:
            - cmp
            - maps
            - slices
            - strings
            - sync
            - time
            - github.com/nats-io/nkeys
            - github.com/natslag/natslag/internal/groups
            - github.com/natslag/natslag/internal/record
            - github.com/natslag/natslag/internal/snapshot
            - github.com/natslag/natslag/internal/verdict
        coverage:
          list-mode: strict
          files: ["**/internal/coverage/*.go", "!$test"]
          allow:
            - fmt
            - iter
            - slices
            - time
            - github.com/natslag/natslag/internal/record
            - github.com/natslag/natslag/internal/snapshot
            - github.com/natslag/natslag/internal/topology
            - github.com/natslag/natslag/internal/verdict
            - github.com/natslag/natslag/internal/words
        readiness:
          list-mode: strict
          files: ["**/internal/readiness/*.go", "!$test"]
          allow:
            - cmp
            - errors
            - fmt
            - slices
            - strings
            - time
            - github.com/natslag/natslag/internal/coverage
            - github.com/natslag/natslag/internal/globs
            - github.com/natslag/natslag/internal/settings
            - github.com/natslag/natslag/internal/snapshot
            - github.com/natslag/natslag/internal/verdict
            - github.com/natslag/natslag/internal/words
        settings:
          list-mode: strict
          files: ["**/internal/settings/*.go", "!$test"]
          allow: [cmp, encoding/json, maps, reflect, slices, strings, github.com/natslag/natslag/internal/snapshot]
        diagnose:
          list-mode: strict
          files: ["**/internal/diagnose/*.go", "!$test"]
          allow:
            - cmp
            - errors
            - fmt
            - slices
            - strings
            - time
            - github.com/natslag/natslag/internal/evidence
            - github.com/natslag/natslag/internal/risk
            - github.com/natslag/natslag/internal/snapshot
            - github.com/natslag/natslag/internal/topology
            - github.com/natslag/natslag/internal/verdict
            - github.com/natslag/natslag/internal/words
        freshness:
          list-mode: strict
          files: ["**/internal/freshness/*.go", "!$test"]
          allow:
            - cmp
            - context
            - fmt
            - iter
            - maps
            - math
            - slices
            - time
            - github.com/natslag/natslag/internal/coverage
            - github.com/natslag/natslag/internal/diagnose
            - github.com/natslag/natslag/internal/evidence
            - github.com/natslag/natslag/internal/record
            - github.com/natslag/natslag/internal/risk
            - github.com/natslag/natslag/internal/snapshot
            - github.com/natslag/natslag/internal/topology
            - github.com/natslag/natslag/internal/verdict
        view:
          list-mode: strict
          files: ["**/internal/view/*.go", "**/internal/findings/*.go", "!$test"]
          allow:
            - cmp
            - errors
            - fmt
            - maps
            - slices
            - sync$
            - time
            - github.com/natslag/natslag/internal/findings
            - github.com/natslag/natslag/internal/groups
            - github.com/natslag/natslag/internal/snapshot
            - github.com/natslag/natslag/internal/words
        wire:
          list-mode: strict
          files: ["**/internal/wire/*.go", "!$test"]
          allow:
            - bufio
            - bytes
            - cmp
            - crypto/sha256
            - encoding/binary
            - errors
            - fmt
            - io$
            - maps
            - math
            - net$
            - regexp
            - slices
            - strconv
            - strings
            - time
            - unique
            - github.com/go-json-experiment/json
            - github.com/goccy/go-json
            - github.com/nats-io/jsm.go/api
            - github.com/nats-io/nkeys
            - github.com/natslag/natslag/internal/findings
            - github.com/natslag/natslag/internal/snapshot
            - github.com/natslag/natslag/internal/words
        transport:
          list-mode: lax
          files: ["**/internal/target/*.go", "**/internal/transport/*.go", "!$test"]
          allow:
            - github.com/natslag/natslag/internal/clicontext
            - github.com/natslag/natslag/internal/snapshot
            - github.com/natslag/natslag/internal/target
            - github.com/natslag/natslag/internal/wire
          deny:
            - pkg: github.com/natslag/natslag
              desc: requests know no reader and no link
        read:
          list-mode: lax
          files: ["**/internal/read/*.go", "**/internal/probe/*.go", "**/internal/estate/*.go", "!$test"]
          allow:
            - github.com/natslag/natslag/internal/findings
            - github.com/natslag/natslag/internal/probe
            - github.com/natslag/natslag/internal/read$
            - github.com/natslag/natslag/internal/snapshot
            - github.com/natslag/natslag/internal/target
            - github.com/natslag/natslag/internal/transport
            - github.com/natslag/natslag/internal/view
            - github.com/natslag/natslag/internal/wire
          deny:
            - pkg: github.com/natslag/natslag
              desc: readers know only the snapshot
        metrics:
          list-mode: lax
          files: ["**/internal/metrics/*.go", "!$test"]
          allow:
            - github.com/natslag/natslag/internal/snapshot
            - github.com/natslag/natslag/internal/verdict
          deny:
            - pkg: github.com/natslag/natslag
              desc: the catalogue knows no reader and no host
        hosts:
          list-mode: lax
          files: ["**/plugins/**/*.go", "**/internal/report/*.go", "**/cmd/natslag/*.go", "!$test"]
          deny:
            - pkg: github.com/natslag/natslag/internal/estate
              desc: hosts render, and never read
            - pkg: github.com/natslag/natslag/internal/read$
              desc: hosts render, and never read
            - pkg: github.com/natslag/natslag/internal/transport
              desc: hosts render, and never read
            - pkg: github.com/natslag/natslag/internal/testbed
              desc: natslag starts no server
            - pkg: github.com/nats-io
              desc: hosts render, and never read
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^internal/(evidence|freshness|coverage|diagnose|readiness|record|topology|verdict|view|wire)/
      # Tests run programs, read files and convert numbers of their own making.
      - linters: [gosec]
        path: (_test\.go$|^test/|^internal/testbed/)
