locals {
  subscription = "/subscriptions/${local.workspace_path[2]}"

  gate_roles = merge(
    {
      image = { role = "AcrPull", scope = var.image.registry_id }
      query = { role = "Log Analytics Data Reader", scope = var.workspace.id }
    },
    { for name, entry in local.secrets : name => { role = "Key Vault Secrets User", scope = entry.scope } },
    { for grant in setintersection(var.grants, ["incident_writes"]) : grant => { role = "Microsoft Sentinel Responder", scope = var.workspace.id } },
    # The gate reads an incident to see that a machine belongs to it.
    { for grant in setintersection(var.grants, ["machine_isolation"]) : grant => { role = "Microsoft Sentinel Reader", scope = var.workspace.id } },
  )

  init_roles = merge(
    { image = local.gate_roles.image },
    { for name in local.init_secrets : name => local.gate_roles[name] },
  )

  app_roles = {
    for role in [
      { grant = "defender_incidents", api = "MicrosoftGraph", name = "SecurityIncident.Read.All" },
      { grant = "machine_isolation", api = "WindowsDefenderAtp", name = "Machine.Isolate" },
      { grant = "machine_isolation", api = "WindowsDefenderAtp", name = "Machine.Read.All" },
    ] : role.name => role.api if contains(var.grants, role.grant)
  }
}

resource "azurerm_role_assignment" "gate" {
  for_each = local.gate_roles

  principal_id         = local.gate.principal_id
  principal_type       = "ServicePrincipal"
  role_definition_name = each.value.role
  scope                = each.value.scope
}

resource "azurerm_role_assignment" "init" {
  for_each = local.init_roles

  principal_id         = local.init.principal_id
  principal_type       = "ServicePrincipal"
  role_definition_name = each.value.role
  scope                = each.value.scope
}

# The Logic App's only role. With one on the workspace, it could go around the gate.
resource "azurerm_role_assignment" "logic_app" {
  principal_id         = local.logic_app.principal_id
  principal_type       = "ServicePrincipal"
  role_definition_name = "Cognitive Services OpenAI User"
  scope                = var.model.account_id
}

# The built-in Reader would show the gate everything in the subscription.
resource "azurerm_role_definition" "health" {
  for_each = setintersection(var.grants, ["health_advisories"])

  name  = "Service Health reader (${var.name})"
  scope = local.subscription

  permissions {
    actions = ["Microsoft.ResourceHealth/events/read"]
  }
}

resource "azurerm_role_assignment" "health" {
  for_each = azurerm_role_definition.health

  principal_id       = local.gate.principal_id
  principal_type     = "ServicePrincipal"
  role_definition_id = each.value.role_definition_resource_id
  scope              = local.subscription
}

# Microsoft's APIs are found by their published ids, since anyone can take a display name.
data "azuread_application_published_app_ids" "microsoft" {}

data "azuread_service_principal" "api" {
  for_each = toset(values(local.app_roles))

  client_id = data.azuread_application_published_app_ids.microsoft.result[each.key]
}

resource "azuread_app_role_assignment" "gate" {
  for_each = local.app_roles

  principal_object_id = local.gate.principal_id
  resource_object_id  = data.azuread_service_principal.api[each.value].object_id
  app_role_id         = data.azuread_service_principal.api[each.value].app_role_ids[each.key]
}
