resource "azurerm_user_assigned_identity" "this" {
  for_each = toset(["gate", "init", "logic-app"])

  name                = "${var.name}-${each.key}"
  resource_group_name = local.group
  location            = var.location
  tags                = var.tags
}

locals {
  gate      = azurerm_user_assigned_identity.this["gate"]
  init      = azurerm_user_assigned_identity.this["init"]
  logic_app = azurerm_user_assigned_identity.this["logic-app"]

  ids = {
    tenant           = data.azurerm_client_config.deployer.tenant_id
    audience         = azuread_application_identifier_uri.gate.identifier_uri
    gate_client      = local.gate.client_id
    logic_app_client = local.logic_app.client_id
    logic_app_object = local.logic_app.principal_id
  }
}

# The audience of the tokens that callers bring. It has no credential of its own.
resource "azuread_application_registration" "gate" {
  display_name                   = "Countersign ${var.name}"
  sign_in_audience               = "AzureADMyOrg"
  requested_access_token_version = 2
}

resource "azuread_application_identifier_uri" "gate" {
  application_id = azuread_application_registration.gate.id
  identifier_uri = "api://${azuread_application_registration.gate.client_id}"
}

resource "azuread_application_app_role" "call" {
  application_id       = azuread_application_registration.gate.id
  role_id              = uuidv5("dns", var.hostname)
  value                = "Gate.Call"
  display_name         = "Call the gate"
  description          = "Get a token for the gate, whose own configuration says what the caller may do."
  allowed_member_types = ["Application"]
}

resource "azuread_service_principal" "gate" {
  client_id = azuread_application_registration.gate.client_id

  # Otherwise anyone in the tenant can get a token for the gate.
  app_role_assignment_required = true

  depends_on = [azuread_application_app_role.call]
}

resource "azuread_app_role_assignment" "logic_app" {
  principal_object_id = local.logic_app.principal_id
  resource_object_id  = azuread_service_principal.gate.object_id
  app_role_id         = azuread_application_app_role.call.role_id
}
