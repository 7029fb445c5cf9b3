# The gate's tools, under the grant that each needs. config.tf takes `always`,
# the grants that are given, and `notify` if there is a channel.
always:
  sentinel_health:
    use: soc.sentinel_health
    # workflows/sentinel-health sends these, and expects them back.
    pep:
      agentName: soc-agent
      toolName: Sentinel Health Query
      operation: sentinel.health.query
      workspace: prod
      queryId: sentinel_health_query_weekly_v1
  sentinel_audit: { use: soc.sentinel_audit }
  sentinel_incidents: { use: soc.sentinel_incidents }

notify:
  post_report:
    use: channel.post
    effect: reversible
    limits: [{ count: 10, per: 1h }]

health_advisories:
  health_advisories: { use: soc.health_advisories }

defender_incidents:
  defender_incidents: { use: soc.defender_incidents }

incident_writes:
  comment_incident:
    use: soc.comment_incident
    limits: [{ count: 60, per: 1h }]
  close_incident:
    use: soc.close_incident
    signers: responders
    sign_within: 24h
    limits: [{ count: 50, per: 24h }]

machine_isolation:
  incident_machines: { use: soc.incident_machines }
  isolate_machine:
    use: soc.isolate_machine
    signers: responders
    sign_within: 4h
    limits: [{ count: 5, per: 1h }]
  release_machine:
    use: soc.release_machine
    signers: responders
    sign_within: 4h
    limits: [{ count: 5, per: 1h }]
