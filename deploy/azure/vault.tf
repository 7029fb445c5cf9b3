resource "azurerm_key_vault" "this" {
  name                = var.name
  resource_group_name = local.group
  location            = var.location
  tenant_id           = data.azurerm_client_config.deployer.tenant_id
  sku_name            = "standard"
  tags                = var.tags

  rbac_authorization_enabled    = true
  purge_protection_enabled      = true
  public_network_access_enabled = false

  network_acls {
    default_action = "Deny"
    bypass         = "None"
  }
}

resource "azurerm_role_assignment" "deployer" {
  scope                = azurerm_key_vault.this.id
  role_definition_name = "Key Vault Secrets Officer"
  principal_id         = data.azurerm_client_config.deployer.object_id
}

# These are drawn afresh in every run, and written only when a secret's version changes.
ephemeral "random_password" "seed" {
  length  = 64
  special = false
}

ephemeral "random_password" "database" {
  length      = 48
  special     = false
  min_lower   = 1
  min_upper   = 1
  min_numeric = 1
}

# Every key of the gate derives from the seed. With another, the log cannot be served.
resource "azurerm_key_vault_secret" "seed" {
  name             = "seed"
  key_vault_id     = azurerm_key_vault.this.id
  value_wo         = ephemeral.random_password.seed.result
  value_wo_version = 1

  depends_on = [azurerm_role_assignment.deployer, azurerm_private_endpoint.this]

  lifecycle {
    prevent_destroy = true
  }
}

resource "azurerm_key_vault_secret" "database_password" {
  name             = "database-password"
  key_vault_id     = azurerm_key_vault.this.id
  value_wo         = ephemeral.random_password.database.result
  value_wo_version = var.secret_versions.database

  depends_on = [azurerm_role_assignment.deployer, azurerm_private_endpoint.this]
}

# Read back, so that the server and the URL agree even if they are made in different runs.
ephemeral "azurerm_key_vault_secret" "database_password" {
  name         = azurerm_key_vault_secret.database_password.name
  key_vault_id = azurerm_key_vault.this.id

  depends_on = [azurerm_key_vault_secret.database_password]
}

resource "azurerm_key_vault_secret" "database" {
  name         = "database"
  key_vault_id = azurerm_key_vault.this.id
  value_wo = format(
    "postgres://%s:%s@%s/%s?sslmode=verify-full",
    azurerm_postgresql_flexible_server.this.administrator_login,
    ephemeral.azurerm_key_vault_secret.database_password.value,
    azurerm_postgresql_flexible_server.this.fqdn,
    azurerm_postgresql_flexible_server_database.log.name,
  )
  value_wo_version = var.secret_versions.database
}

resource "azurerm_key_vault_secret" "tls" {
  name             = "tls"
  key_vault_id     = azurerm_key_vault.this.id
  value_wo         = var.tls_pem
  value_wo_version = var.secret_versions.tls

  depends_on = [azurerm_role_assignment.deployer, azurerm_private_endpoint.this]
}

resource "azurerm_key_vault_secret" "notify" {
  count = var.notify == null ? 0 : 1

  name             = "notify"
  key_vault_id     = azurerm_key_vault.this.id
  value_wo         = var.notify_url
  value_wo_version = var.secret_versions.notify

  depends_on = [azurerm_role_assignment.deployer, azurerm_private_endpoint.this]
}

locals {
  secrets = merge(
    {
      seed     = { url = azurerm_key_vault_secret.seed.versionless_id, scope = azurerm_key_vault_secret.seed.resource_versionless_id }
      database = { url = azurerm_key_vault_secret.database.versionless_id, scope = azurerm_key_vault_secret.database.resource_versionless_id }
      tls      = { url = azurerm_key_vault_secret.tls.versionless_id, scope = azurerm_key_vault_secret.tls.resource_versionless_id }
    },
    { for entry in azurerm_key_vault_secret.notify : "notify" => { url = entry.versionless_id, scope = entry.resource_versionless_id } },
  )
}
