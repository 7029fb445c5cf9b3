//go:build e2e

package faults

// gateURL is what clients call the gate. Nothing dials it: the balancer picks a process for each request.
const gateURL = "http://localhost:8470"

// configuration has a tool for each way in which the gate sends and recovers. None of its
// upstream's routes but /refund knows a repeat, so whatever is sent twice happens twice.
const configuration = `name: faults.example/gate
url: ` + gateURL + `
people:
  alice: { groups: [finance], ssh_keys: [{{sk alice}}] }
  bob:   { groups: [finance], ssh_keys: [{{sk bob}}] }
  erin:  { ssh_keys: [{{sk erin}}] }
governance: { signers: erin }
notify:
  siem: { type: webhook, endpoint: "{{upstream}}/notices", secret: { env: WEBHOOK_SECRET }, on: [expired] }
lists:
  payees: { key: iban, cooling_off: 0s }
  hosts:  { key: host, cooling_off: 24h }
connectors:
  api: { type: http, url: "{{upstream}}", timeout: 30s }
  bank:
    type: sepa
    debtor: { name: Acme SAS, iban: FR7630006000011234567890189 }
    outbox: bank/outbox
    statements: statements
    on_list: { iban: payees }
    limits: [{ total: 900000000.00 EUR, per: 24h }, { total: 300.00 EUR, per: 24h, by: task }]
tools:
  pay: { use: bank.transfer, signers: finance }
  note:
    use: api.request
    effect: reversible
    with: { method: POST, path: /note }
    input: &input { type: object, required: [key, nonce], properties: { key: { type: string }, nonce: { type: string } } }
    unique: [key]
    limits: &limits [{ count: 6, per: 24h, by: task }]
  wire: { use: api.request, with: { method: POST, path: /wire }, input: *input, unique: [key], limits: *limits, signers: finance, quorum: 2 }
  refund:
    use: api.request
    with:
      method: POST
      path: /refund
      idempotency: { header: Idempotency-Key, remembered_for: 24h }
      lookup: { path: /refund, query: { key: "{idempotency_key}" }, field: status, succeeded: [done] }
    input: *input
    unique: [key]
    limits: *limits
    signers: finance
  lapse:   { use: api.request, with: { method: POST, path: /lapse }, input: *input, signers: finance, sign_within: 1s }
  daily:   { use: api.request, effect: reversible, with: { method: POST, path: /daily }, input: *input, limits: [{ count: 1, per: 24h }] }
  isolate: { use: api.request, effect: reversible, with: { method: POST, path: /isolate }, input: *input, on_list: { key: hosts } }
roles:
  clerk: { tools: [pay, note, wire, refund, lapse, daily, isolate], started_by: erin, ttl: 1h, suspend_after: 1000 }
`

// terms repeats for the checker what the configuration promises. A cap is for each task: in cents for pay, and otherwise in calls.
var terms = map[string]struct {
	quorum int
	cap    int64
}{
	"pay": {1, 300_00}, "note": {0, 6}, "wire": {2, 6}, "refund": {1, 6}, "lapse": {1, 0}, "daily": {0, 1}, "isolate": {0, 1},
}

// signers sign in this order, as far as a quorum needs.
var signers = []string{"alice", "bob"}
