version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errname
    - errorlint
    - forbidigo
    - gocritic
    - lll
    - noctx
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    depguard:
      rules:
        shared-code-knows-no-service:
          files: ["${base-path}/internal/**"]
          deny: [{pkg: github.com/greenlight/greenlight/services, desc: internal holds only what services share}]
        gateway:
          files: ["**/services/gateway/**"]
          allow: [github.com/greenlight/greenlight/services/gateway]
          list-mode: lax
          deny: &other-services [{pkg: github.com/greenlight/greenlight/services, desc: services talk only through NATS}]
        planner:
          files: ["**/services/planner/**"]
          allow: [github.com/greenlight/greenlight/services/planner]
          list-mode: lax
          deny: *other-services
        executor:
          files: ["**/services/executor/**"]
          allow: [github.com/greenlight/greenlight/services/executor]
          list-mode: lax
          deny: *other-services
        verifier:
          files: ["**/services/verifier/**"]
          allow: [github.com/greenlight/greenlight/services/verifier]
          list-mode: lax
          deny: *other-services
        only-the-executor-uses-docker:
          files: ["!**/services/executor/**"]
          deny:
            - {pkg: github.com/docker/docker, desc: the executor owns every sandbox}
            - {pkg: github.com/docker/cli, desc: the executor owns every sandbox}
            - {pkg: k8s.io/client-go, desc: the executor owns every sandbox}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: ^bus\.(StateSubject|Bus\.Append)$, msg: only the gateway writes run state; workers write through their journal}
    errcheck:
      exclude-functions: [(*os.File).Close, (io.Closer).Close, (net.Conn).Close, (*os.Root).Close, os.Remove, os.RemoveAll]
    lll:
      line-length: 140
    revive:
      enable-default-rules: true
      rules:
        - {name: redefines-builtin-id, disabled: true}
  exclusions:
    presets: [std-error-handling]
    rules:
      # A struct tag cannot be broken.
      - {linters: [lll], source: '`json:".* description:"'}
      - {linters: [forbidigo], path: (services/gateway/|internal/journal/|internal/bus/|_test\.go$)}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/greenlight/greenlight]
