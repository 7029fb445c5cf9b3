# The founding configuration. Replace the names and the keys.
name: acme.example/gate
url: https://gate.example

people:
  lead: { groups: [admins], ssh_keys: ["LEAD_KEY"] }
governance: { signers: admins, recovery_key: "RECOVERY_KEY" }

workloads:
  support_agent:
    oidc: { issuer: "https://issuer.example", audience: "https://gate.example", subject: "system:serviceaccount:agents:support" }

audit:
  anchors:
    bucket:
      type: s3
      url: https://checkpoints.s3.example
      region: eu-west-1
      retain: 3650d
      access_key_id: { env: ANCHOR_KEY_ID }
      secret_access_key: { env: ANCHOR_SECRET }

connectors:
  tickets: { type: http, url: "https://tickets.example", bearer: { env: TICKETS_TOKEN } }

tools:
  get_ticket:
    use: tickets.request
    effect: read
    with: { method: GET, path: "/tickets/{id}" }
    input: { type: object, required: [id], properties: { id: { type: integer } } }

roles:
  support: { tools: [get_ticket], started_by: [support_agent], ttl: 1h }
