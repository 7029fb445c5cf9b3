version: "2"
run:
  build-tags: [e2e]
linters:
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, rowserrcheck, unconvert, unparam, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [cancelled]
    depguard:
      rules:
        core-has-no-io:
          files:
            - "**/internal/{action,money,iban,contract,op,policy,signature,config,entry,state,builtin,visible,strict,notice,sheet,origin}/**"
            - "!$test"
          deny:
            - { pkg: os, desc: the core does no I/O }
            - { pkg: net/http, desc: the core does no I/O }
            - { pkg: database/sql, desc: the core does no I/O }
            - { pkg: github.com/countersign-gate/countersign/internal/ledger, desc: imports point down }
            - { pkg: github.com/countersign-gate/countersign/internal/connector, desc: the core is handed its kinds }
        no-server-code:
          files: ["**/internal/{verify,connector}/**", "**/client/**", "!$test"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/gate, desc: imports point down }
            - { pkg: github.com/countersign-gate/countersign/internal/ledger, desc: imports point down }
            - { pkg: github.com/countersign-gate/countersign/internal/server, desc: imports point down }
  exclusions:
    presets: [std-error-handling]
    rules:
      # The check knows only the tag options of older JSON packages.
      - { linters: [staticcheck], text: "SA5008: .*`embed`" }
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/countersign-gate/countersign]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
