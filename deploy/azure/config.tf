# The gate's configuration. It refers to no resource, only to variables and
# local.ids, so that it can be rendered and tested without Azure.
locals {
  # TCP ingress cannot have port 443, which the environment keeps for HTTP ingress.
  port = 8443
  url  = "https://${var.hostname}:${local.port}"

  workspace_path = split("/", var.workspace.id)

  tools = merge([
    for grant, tools in yamldecode(file("${path.module}/tools.yaml")) : tools
    if grant == "always" || contains(var.grants, grant) || (grant == "notify" && var.notify != null)
  ]...)

  channel = { for service in compact([var.notify]) : "channel" => { type = "channel", service = service, url = { env = "NOTIFY_URL" } } }

  configuration = yamlencode({
    name = "${var.hostname}/gate"
    url  = local.url

    people = {
      for name, person in var.people : name => {
        groups   = person.governs ? ["responders", "governors"] : ["responders"]
        ssh_keys = person.ssh_keys
      }
    }
    governance = merge(var.governance, { signers = "governors" })

    workloads = {
      logic_app = {
        entra = {
          tenant    = local.ids.tenant
          audience  = local.ids.audience
          client_id = local.ids.logic_app_client
          object_id = local.ids.logic_app_object
        }
      }
    }

    connectors = merge(local.channel, {
      soc = {
        type           = "azure"
        client_id      = local.ids.gate_client
        workspace      = var.workspace.guid
        subscription   = local.workspace_path[2]
        resource_group = local.workspace_path[4]
        workspace_name = local.workspace_path[8]
        limits         = [{ count = 600, per = "1h" }]
      }
    })

    tools  = local.tools
    roles  = { soc = { tools = keys(local.tools), started_by = ["logic_app", "responders"] } }
    notify = { for type in compact([var.notify]) : "soc" => { type = type, url = { env = "NOTIFY_URL" } } }
  })
}
