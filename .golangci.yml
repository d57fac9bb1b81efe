version: "2"

run:
  build-tags: [agents, engines, stress, toolchains]

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - gocyclo
    - importas
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        # Writers check their Close explicitly; these release what was only read.
        - (*os.File).Close
        - (*os.Root).Close
        - (io.Closer).Close
        - (net.Listener).Close
        - (net.Conn).Close
        - (*github.com/cordon-sandbox/cordon/internal/network/proxy.client).Close
        - (net.PacketConn).Close
        - (*github.com/cordon-sandbox/cordon/internal/ipc/wire.Socket).Close
        - (*github.com/cordon-sandbox/cordon/internal/remote.Door).Close
        - (*github.com/cordon-sandbox/cordon/sandbox.Sandbox).Close
        - golang.org/x/sys/unix.Close
        - os.RemoveAll
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
    gocyclo:
      min-complexity: 20
    importas:
      no-unaliased: true
      alias:
        - pkg: github.com/opencontainers/runtime-spec/specs-go
          alias: rspec
        - pkg: github.com/cordon-sandbox/cordon/runtime
          alias: ociruntime
    usetesting:
      os-mkdir-temp: false # t.TempDir is in /tmp, which a sandbox cannot see
    nolintlint:
      require-explanation: true
      require-specific: true
    # A request moves one way: front end, Policy, Plan, backend, engine.
    depguard:
      rules:
        only-the-engine-links-libcontainer:
          files: ["$all", "!**/runtime/**", "!**/nsinit/**"]
          deny:
            - pkg: github.com/opencontainers/runc
              desc: libcontainer belongs to runtime and nsinit
        only-main-links-the-engine:
          files: ["$all", "!**/runtime/**", "!**/cmd/cordon/**"]
          deny:
            - pkg: github.com/cordon-sandbox/cordon/runtime
              desc: it needs cgo; talk to it through internal/ipc/private
            - pkg: github.com/cordon-sandbox/cordon/nsinit
              desc: it needs cgo; talk to it through internal/ipc/private
        front-ends-see-no-backend:
          files: ["**/cmd/cordon/**"]
          deny:
            - pkg: github.com/cordon-sandbox/cordon/internal/backend
              desc: hand the Policy to internal/supervisor
        the-api-only-starts-the-binary:
          files: ["**/sandbox/*.go", "**/internal/embed/*.go", "**/internal/remote/*.go", "**/internal/ipc/wire/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/cordon-sandbox/cordon/policy
            - github.com/cordon-sandbox/cordon/report
            - github.com/cordon-sandbox/cordon/internal/base/buildinfo
            - github.com/cordon-sandbox/cordon/internal/embed
            - github.com/cordon-sandbox/cordon/internal/base/paths
            - github.com/cordon-sandbox/cordon/internal/base/rawtext
            - github.com/cordon-sandbox/cordon/internal/remote
            - github.com/cordon-sandbox/cordon/internal/ipc/wire
            - golang.org/x/sys/unix
        dialects-only-translate:
          files: ["**/compat/**"]
          deny:
            - pkg: github.com/cordon-sandbox/cordon/internal/supervisor
              desc: a dialect ends in a Policy or a spec
            - pkg: github.com/cordon-sandbox/cordon/internal/backend
              desc: a dialect ends in a Policy or a spec
        data-depends-on-no-stage:
          files: ["**/policy/*.go", "**/report/*.go", "**/seccomp/*.go", "**/landlock/*.go", "!$test"]
          deny:
            - pkg: github.com/cordon-sandbox/cordon/internal/plan
              desc: the Plan is made from these
            - pkg: github.com/cordon-sandbox/cordon/specs
              desc: a spec is made from these
            - pkg: github.com/cordon-sandbox/cordon/internal/ipc/private
              desc: the protocol carries these
        the-plan-knows-no-backend:
          files: ["**/internal/plan/**"]
          deny:
            - pkg: github.com/cordon-sandbox/cordon/specs
              desc: backends read the Plan
            - pkg: github.com/cordon-sandbox/cordon/internal/backend
              desc: backends read the Plan
            - pkg: github.com/cordon-sandbox/cordon/internal/ipc/private
              desc: backends read the Plan
        backends-see-no-policy:
          files: ["**/internal/backend/**", "**/internal/backend/session/**", "**/specs/*.go", "**/runtime/**", "**/nsinit/**"]
          deny:
            - pkg: github.com/cordon-sandbox/cordon/policy
              desc: a backend reads the Plan alone
            - pkg: github.com/cordon-sandbox/cordon/internal/supervisor
              desc: the supervisor calls backends
        the-engine-sees-only-specs:
          files: ["**/runtime/**", "**/nsinit/**"]
          deny:
            - pkg: github.com/cordon-sandbox/cordon/internal/plan
              desc: the spec is what runs

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/cordon-sandbox/cordon]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
