version: "2"

run:
  build-tags: [integration, screenshot, bench, soak, chaos, record]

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
      # Data flows one way: read -> snapshot -> freshness -> metrics -> host.
      rules:
        snapshot:
          list-mode: strict
          files: ["**/internal/snapshot/*.go", "!$test"]
          allow: [strings, time]
        judging:
          list-mode: strict
          files: ["**/internal/freshness/*.go", "**/internal/topology/*.go", "!$test"]
          allow:
            - cmp
            - fmt
            - maps
            - slices
            - sort
            - strings
            - time
            - github.com/nats-io/nkeys
            - github.com/natslag/natslag/internal/snapshot
            - github.com/natslag/natslag/internal/topology
        read:
          list-mode: lax
          files: ["**/internal/read/*.go", "!$test"]
          allow: [github.com/natslag/natslag/internal/snapshot]
          deny:
            - pkg: github.com/natslag/natslag
              desc: readers know only the snapshot
        metrics:
          list-mode: lax
          files: ["**/internal/metrics/*.go", "!$test"]
          allow:
            - github.com/natslag/natslag/internal/freshness
            - github.com/natslag/natslag/internal/snapshot
          deny:
            - pkg: github.com/natslag/natslag
              desc: the catalogue knows no reader and no host
        hosts:
          list-mode: lax
          files: ["**/plugins/**/*.go", "**/internal/report/*.go", "**/cmd/natslag/*.go", "!$test"]
          deny:
            - pkg: github.com/natslag/natslag/internal/read
              desc: hosts render, and never read
            - pkg: github.com/natslag/natslag/internal/testbed
              desc: natslag starts no server
            - pkg: github.com/nats-io
              desc: hosts render, and never read
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^internal/(freshness|topology)/
      # Tests run programs, read files and convert numbers of their own making.
      - linters: [gosec]
        path: (_test\.go$|^test/|^internal/testbed/)
