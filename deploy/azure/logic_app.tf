resource "azurerm_storage_account" "logic_app" {
  name                     = var.name
  resource_group_name      = local.group
  location                 = var.location
  account_tier             = "Standard"
  account_replication_type = "LRS"
  min_tls_version          = "TLS1_2"
  tags                     = var.tags

  public_network_access_enabled   = false
  allow_nested_items_to_be_public = false
  local_user_enabled              = false

  network_rules {
    default_action = "Deny"
    bypass         = ["None"]
  }
}

# The platform cannot make its own share in a private account.
resource "azurerm_storage_share" "logic_app" {
  name               = "workflows"
  storage_account_id = azurerm_storage_account.logic_app.id
  quota              = 50
}

resource "azurerm_service_plan" "logic_app" {
  name                = var.name
  resource_group_name = local.group
  location            = var.location
  os_type             = "Windows"
  sku_name            = "WS1"
  tags                = var.tags
}

resource "azurerm_logic_app_standard" "this" {
  name                = var.name
  resource_group_name = local.group
  location            = var.location
  app_service_plan_id = azurerm_service_plan.logic_app.id
  version             = "~4"
  tags                = var.tags

  # The provider requires this key and has no write-only form of it, so it is in the state.
  storage_account_access_key = azurerm_storage_account.logic_app.primary_access_key
  storage_account_name       = azurerm_storage_account.logic_app.name
  storage_account_share_name = azurerm_storage_share.logic_app.name

  public_network_access                    = "Disabled"
  https_only                               = true
  ftp_publish_basic_authentication_enabled = false
  scm_publish_basic_authentication_enabled = false
  virtual_network_subnet_id                = azurerm_subnet.this["logic-app"].id
  vnet_content_share_enabled               = true

  identity {
    type         = "UserAssigned"
    identity_ids = [local.logic_app.id]
  }

  site_config {
    vnet_route_all_enabled    = true
    ftps_state                = "Disabled"
    min_tls_version           = "1.2"
    use_32_bit_worker_process = false
  }

  app_settings = {
    FUNCTIONS_WORKER_RUNTIME     = "dotnet"
    WEBSITE_NODE_DEFAULT_VERSION = "~20"

    GATE_URL         = local.url
    GATE_MCP_URL     = "${local.url}/mcp"
    GATE_AUDIENCE    = local.ids.audience
    CALLER_IDENTITY  = local.logic_app.id
    MODEL_ACCOUNT    = var.model.account_id
    MODEL_ENDPOINT   = var.model.endpoint
    MODEL_DEPLOYMENT = var.model.deployment
  }

  depends_on = [azurerm_private_endpoint.this]
}
