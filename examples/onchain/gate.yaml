# A vault on a local chain, which pays a token that has no worth. docs/onchain.md walks through it.
name: acme.example/onchain
url: http://localhost:8470

people:
  operator:   { groups: [admins] }    # trial.sh gives this one a key file
  controller: { groups: [finance] }   # enrols a passkey, since a vault takes nothing else
governance: { signers: admins }

lists:
  wallets: { key: wallet, cooling_off: 0s }   # for real money, keep the default of 24h

connectors:
  payouts:
    type: evm
    rail: http://localhost:8471
    chain:
      id: 31337
      rpc: { file: rpc.url }     # this and the key are read only where the rail runs
      key: { file: rail.key }    # it pays for gas, and can move no token
    # vault: the address that countersign-rail deploy prints
    tokens:
      TRIAL: { address: 0x5FbDB2315678afecb367f032d93F642f64180aa3, decimals: 18 }
    on_list: { wallet: wallets }
    limits:
      - { each: 5000 TRIAL }
      - { total: 8000 TRIAL, per: 24h }

tools:
  find_payee: { use: gate.list_find, with: { list: wallets } }
  add_payee:  { use: gate.list_add, with: { list: wallets } }
  pay:        { use: payouts.transfer, signers: finance, quorum: 1 }   # for real money, 2 of at least 3 people

roles:
  payouts: { tools: [find_payee, add_payee, pay], started_by: [operator], ttl: 1h }
