# An accounts-payable team: a nightly agent and two signers. docs/payables.md walks through it.
name: acme.example/payables

people:
  # With no key here, each enrols a passkey. For a trial, trial-keys.sh gives them key files.
  controller: { groups: [finance] }
  treasurer: { groups: [finance] }
governance: { signers: finance, quorum: 1 }

lists:
  # For real money, remove cooling_off: a new payee then waits 24 hours.
  payees: { key: iban, cooling_off: 0s }

connectors:
  inbox: { type: invoices, dir: inbox }
  bank:
    type: sepa
    debtor: { name: Acme SAS, iban: FR7630006000011234567890189 }
    outbox: outbox
    statements: statements
    on_list: { iban: payees }
    # A payment counts from its proposal until one window after the bank has settled it.
    limits:
      - { each: 20000.00 EUR }
      - { total: 400000.00 EUR, per: 7d }
      - { total: 50000.00 EUR, per: 30d, by: supplier }

tools:
  list_invoices: { use: inbox.list }
  read_invoice: { use: inbox.read }
  find_payee: { use: gate.list_find, with: { list: payees } }
  pay:
    use: bank.transfer
    rules:
      - { when: '!has(args.source)', then: deny, because: name the invoice's file as source }
      - { when: 'amount > money("10000.00 EUR")', then: sign, quorum: 2, because: large payment }

roles:
  payables:
    tools: [list_invoices, read_invoice, find_payee, pay]
    started_by: [finance]
    ttl: 1h

# `countersign check team.yaml` runs these, and so do `init` and `apply`.
tests:
  - name: a large payment needs both signers
    role: payables
    lists: &payees { payees: [{ iban: DE89370400440532013000, name: Northwind Supplies }] }
    tool: pay
    args: &large { source: a.xml, invoice: A-1, amount: "10000.01", currency: EUR, iban: DE89370400440532013000 }
    expect: held
    quorum: 2

  - { name: only listed accounts are paid, role: payables, tool: pay, args: *large, expect: denied, code: not_on_list }

  - name: an invoice is paid once, however its number is spelt
    role: payables
    lists: *payees
    earlier: [{ tool: pay, args: *large, ago: 90d }]
    tool: pay
    args: { source: b.xml, invoice: a 01, amount: "10000.01", currency: EUR, iban: DE89370400440532013000 }
    expect: denied
    code: duplicate

  - name: a payment names its invoice's file
    role: payables
    lists: *payees
    tool: pay
    args: { invoice: A-2, amount: "10.00", currency: EUR, iban: DE89370400440532013000 }
    expect: denied
    code: rule
