name: demo.example/soc
url: {{url}}

people:
  lead: { ssh_keys: ["{{lead}}"], software_keys: true }
workloads:
  logic_app:
    entra: {{entra}}
governance: { signers: lead }

connectors:
  soc: {{azure}}
  chat: { type: channel, service: webhook, endpoint: "{{channel}}", secret: { file: channel.secret } }
notify:
  soc: { type: webhook, endpoint: "{{channel}}", secret: { file: channel.secret }, on: [denied] }

tools:
  sentinel_health:
    use: soc.sentinel_health
    pep: { agentName: soc-agent, toolName: Sentinel Health Query, operation: sentinel.health.query, workspace: prod, queryId: sentinel_health_query_weekly_v1 }
  post_report: { use: chat.post, effect: reversible }

roles:
  soc: { tools: [sentinel_health, post_report], started_by: [logic_app] }
