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
        # The layers are those of docs/architecture.md. The core imports only itself.
        core:
          list-mode: lax
          files: ["!$test", "**/internal/{action,builtin,config,contract,entry,iban,invoice,money,notice,op,origin,payables,policy,provenance,sheet,signature,state,strict,visible,wallet}/**"]
          deny:
            - { pkg: os, desc: the core does no I/O }
            - { pkg: net/http, desc: the core does no I/O }
            - { pkg: database/sql, desc: the core does no I/O }
            - { pkg: crypto/rand, desc: the core is handed its randomness }
            - { pkg: math/rand, desc: the core is handed its randomness }
            - { pkg: github.com/countersign-gate/countersign/, desc: the core imports only itself }
          allow:
            - github.com/countersign-gate/countersign/internal/action$
            - github.com/countersign-gate/countersign/internal/builtin$
            - github.com/countersign-gate/countersign/internal/config$
            - github.com/countersign-gate/countersign/internal/contract$
            - github.com/countersign-gate/countersign/internal/entry$
            - github.com/countersign-gate/countersign/internal/iban$
            - github.com/countersign-gate/countersign/internal/invoice$
            - github.com/countersign-gate/countersign/internal/money$
            - github.com/countersign-gate/countersign/internal/notice$
            - github.com/countersign-gate/countersign/internal/op$
            - github.com/countersign-gate/countersign/internal/origin$
            - github.com/countersign-gate/countersign/internal/policy$
            - github.com/countersign-gate/countersign/internal/provenance$
            - github.com/countersign-gate/countersign/internal/sheet$
            - github.com/countersign-gate/countersign/internal/signature$
            - github.com/countersign-gate/countersign/internal/state$
            - github.com/countersign-gate/countersign/internal/strict$
            - github.com/countersign-gate/countersign/internal/visible$
            - github.com/countersign-gate/countersign/internal/wallet$
        # Each rule below exempts those who may import a layer, and denies it to everyone else.
        commands:
          files: ["!$test", "!**/cmd/countersign/**", "!**/internal/cli/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/agent, desc: imports point down }
            - { pkg: github.com/countersign-gate/countersign/internal/cli, desc: imports point down }
            - { pkg: github.com/countersign-gate/countersign/internal/demo, desc: imports point down }
            - { pkg: github.com/countersign-gate/countersign/internal/sanitize, desc: imports point down }
        app:
          files: ["!$test", "!**/bench/**", "!**/internal/{cli,demo,gatetest}/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/app, desc: imports point down }
        rail:
          files: ["!$test", "!**/cmd/countersign-rail/**", "!**/internal/{cli,demo,gatetest}/**", "!**/internal/rail/command/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/rail, desc: imports point down }
        small-rail:
          files: ["!$test", "**/internal/rail/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/server$, desc: a rail has no console }
            - { pkg: github.com/countersign-gate/countersign/internal/server/console, desc: a rail has no console }
            - { pkg: github.com/countersign-gate/countersign/internal/server/mcp, desc: a rail serves no agent }
            - { pkg: github.com/countersign-gate/countersign/internal/server/pep, desc: a rail serves no agent }
        documents:
          files: ["!$test", "!**/bench/**", "!**/internal/{cli,demo,gatetest,app,document,pdf}/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/document, desc: the gate is handed its reader of documents }
            - { pkg: github.com/countersign-gate/countersign/internal/pdf, desc: the gate is handed its reader of documents }
        data-folder:
          files: ["!$test", "!**/internal/{cli,app,rail}/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/datadir, desc: imports point down }
        verifier:
          files: ["!$test", "!**/internal/{cli,demo,gatetest,rail}/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/verify, desc: imports point down }
        doors:
          files: ["!$test", "!**/internal/{cli,demo,gatetest,app,rail,server}/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/server, desc: imports point down }
        client:
          files: ["!$test", "!**/bench/**", "!**/internal/{cli,demo,gatetest,agent,server}/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/client, desc: imports point down }
        gate:
          files: ["!$test", "!**/internal/{cli,demo,gatetest,app,rail,server}/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/gate$, desc: imports point down }
        each-connector:
          files: ["!$test", "!**/internal/{cli,demo,gatetest,app,rail,connector}/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/connector/, desc: the gate is handed its kinds }
        connector:
          files: ["!$test", "!**/internal/{gate,rail,connector}/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/connector$, desc: imports point down }
        ledger-and-identity:
          files: ["!$test", "!**/internal/{cli,demo,gatetest,app,rail,datadir,server,gate}/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/identity, desc: the verifier and the connectors and the client need no server code }
            - { pkg: github.com/countersign-gate/countersign/internal/ledger, desc: the verifier and the connectors and the client need no server code }
        shared-by-connectors:
          files: ["!$test", "!**/internal/connector/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/connector/credentials, desc: only a connector holds an upstream's secrets }
            - { pkg: github.com/countersign-gate/countersign/internal/connector/transfer, desc: this is for bank connectors }
        chain-libraries:
          files: ["!$test", "!**/internal/connector/evm/{relay,evmtest}/**"]
          deny:
            - { pkg: github.com/ethereum/go-ethereum, desc: only the rail links it }
        stand-ins:
          files: ["!$test", "!**/bench/**", "!**/internal/{demo,gatetest}/**"]
          deny:
            - { pkg: github.com/countersign-gate/countersign/internal/agent/modeltest, desc: this is for tests and the demo }
            - { pkg: github.com/countersign-gate/countersign/internal/connector/azure/azuretest, desc: this is for tests and the demo }
            - { pkg: github.com/countersign-gate/countersign/internal/connector/evm/evmtest, desc: this is for tests and the demo }
            - { pkg: github.com/countersign-gate/countersign/internal/connector/sepa/banktest, desc: this is for tests and the demo }
            - { pkg: github.com/countersign-gate/countersign/internal/connector/treasury/treasurytest, desc: this is for tests and the demo }
            - { pkg: github.com/countersign-gate/countersign/internal/gatetest, desc: this is for tests and the demo }
            - { pkg: github.com/countersign-gate/countersign/internal/identity/issuertest, desc: this is for tests and the demo }
            - { pkg: github.com/countersign-gate/countersign/internal/pdf/pdftest, desc: this is for tests and the demo }
            - { pkg: github.com/countersign-gate/countersign/internal/witness/witnesstest, desc: this is for tests and the demo }
            - { pkg: github.com/countersign-gate/countersign/internal/softkey, desc: this is for tests and the demo }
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
