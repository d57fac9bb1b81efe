version: "2"

run:
  build-tags: [agents, engines, projects, stress, toolchains]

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
    - lll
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
        - (*github.com/cordon-sandbox/cordon/internal/ipc/control.Conn).Close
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
    lll:
      line-length: 120
      tab-width: 4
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
    # A request moves one way: front end, Request, Plan, Instance, backend, engine.
    depguard:
      rules:
        main-is-only-main:
          files: ["**/cmd/cordon/*.go"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/cordon-sandbox/cordon/internal/cli
        only-main-imports-the-command-line:
          files: ["$all", "!**/cmd/cordon/*.go", "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/cordon-sandbox/cordon/internal/cli, desc: it is the outermost layer}
        only-the-engine-links-libcontainer:
          files: ["$all", "!**/runtime/**", "!**/nsinit/**"]
          deny:
            - {pkg: github.com/opencontainers/runc, desc: libcontainer belongs to runtime and nsinit}
        only-the-command-line-links-the-engine:
          files: ["$all", "!**/runtime/**", "!**/nsinit/**", "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/cordon-sandbox/cordon/runtime, desc: it needs cgo; talk to it through internal/ipc/private}
            - {pkg: github.com/cordon-sandbox/cordon/nsinit, desc: it needs cgo; talk to it through internal/ipc/private}
        the-oci-lifecycle-has-no-keeper:
          files: ["**/runtime/*.go", "**/runtime/internal/**"]
          deny:
            - {pkg: github.com/cordon-sandbox/cordon/runtime/keeper, desc: the keeper runs sandboxes and not bundles}
        front-ends-see-no-backend:
          files: ["**/internal/cli/**", "**/internal/named/**", "**/internal/gate/**", "**/internal/supervisor/foreground/**", "**/internal/supervisor/server/**"]
          deny:
            - {pkg: github.com/cordon-sandbox/cordon/internal/backend, desc: hand a Request to the supervisor}
            - {pkg: github.com/cordon-sandbox/cordon/internal/ipc/private, desc: it is for backends and the engine}
        the-api-only-starts-the-binary:
          files: ["**/sandbox/*.go", "**/internal/ipc/control/*.go", "**/internal/ipc/pump/*.go", "**/internal/ipc/wire/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/cordon-sandbox/cordon/policy
            - github.com/cordon-sandbox/cordon/report
            - github.com/cordon-sandbox/cordon/internal/base
            - github.com/cordon-sandbox/cordon/internal/ipc/control
            - github.com/cordon-sandbox/cordon/internal/ipc/pump
            - github.com/cordon-sandbox/cordon/internal/ipc/wire
            - golang.org/x/sys/unix
        dialects-and-the-gate-only-ask:
          files: ["**/compat/**", "**/approval/**", "**/internal/gate/**"]
          deny:
            - {pkg: github.com/cordon-sandbox/cordon/internal/supervisor, desc: it ends in a Request or a spec}
            - {pkg: github.com/cordon-sandbox/cordon/internal/backend, desc: it ends in a Request or a spec}
            - {pkg: github.com/cordon-sandbox/cordon/internal/named, desc: it ends in a Request or a spec}
        base-knows-nothing-of-sandboxes:
          files: ["**/internal/base/**", "!**/internal/base/testhost/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/cordon-sandbox/cordon, desc: it may import only the parts of cordon that this rule allows}
          allow:
            - github.com/cordon-sandbox/cordon/internal/base
        data-depends-on-no-stage:
          files: ["**/policy/*.go", "**/report/*.go", "**/seccomp/**", "**/landlock/*.go", "**/specs/*.go", "**/internal/notice/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/cordon-sandbox/cordon, desc: it may import only the parts of cordon that this rule allows}
          allow:
            - github.com/cordon-sandbox/cordon/internal/base
            - github.com/cordon-sandbox/cordon/internal/network/hostrule
            - github.com/cordon-sandbox/cordon/landlock
            - github.com/cordon-sandbox/cordon/report
            - github.com/cordon-sandbox/cordon/seccomp
        the-plan-knows-no-backend:
          files: ["**/internal/plan/**"]
          deny:
            - {pkg: github.com/cordon-sandbox/cordon/specs, desc: backends read the Plan}
            - {pkg: github.com/cordon-sandbox/cordon/internal/backend, desc: backends read the Plan}
            - {pkg: github.com/cordon-sandbox/cordon/internal/ipc/private, desc: backends read the Plan}
            - {pkg: github.com/cordon-sandbox/cordon/internal/supervisor, desc: backends read the Plan}
        tables-and-host-facts-come-before-resolving:
          files: ["**/internal/plan/*/*.go", "!**/internal/plan/input/**"]
          deny:
            - {pkg: github.com/cordon-sandbox/cordon/internal/plan$, desc: package plan reads these}
        backends-see-no-policy:
          files: ["**/internal/backend/**", "**/internal/mediate/**", "**/runtime/**", "**/nsinit/**", "!$test"]
          deny:
            - {pkg: github.com/cordon-sandbox/cordon/policy, desc: a backend reads the Plan alone}
            - {pkg: github.com/cordon-sandbox/cordon/internal/ipc/control, desc: a backend reads the Plan alone}
            - {pkg: github.com/cordon-sandbox/cordon/internal/supervisor, desc: the supervisor calls backends}
        the-engine-sees-only-specs:
          files: ["**/runtime/**", "**/nsinit/**"]
          deny:
            - {pkg: github.com/cordon-sandbox/cordon/internal/plan, desc: the spec is what runs}
            - {pkg: github.com/cordon-sandbox/cordon/internal/backend, desc: the spec is what runs}
        the-supervisor-sees-backends-by-their-interface:
          files: ["**/internal/supervisor/**"]
          deny:
            - {pkg: github.com/cordon-sandbox/cordon/internal/ipc/private, desc: it is for backends and the engine}
            - {pkg: github.com/cordon-sandbox/cordon/internal/named, desc: a named sandbox is built on the supervisor}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/cordon-sandbox/cordon]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
