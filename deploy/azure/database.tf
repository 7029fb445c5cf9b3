resource "azurerm_postgresql_flexible_server" "this" {
  name                = var.name
  resource_group_name = local.group
  location            = var.location
  version             = "16"
  sku_name            = var.database.sku
  tags                = var.tags

  # A full disk stops the gate, which does nothing that it cannot record.
  auto_grow_enabled     = true
  backup_retention_days = var.database.backup_days

  public_network_access_enabled = false
  delegated_subnet_id           = azurerm_subnet.this["database"].id
  private_dns_zone_id           = azurerm_private_dns_zone.this[local.database_zone].id

  administrator_login               = "countersign"
  administrator_password_wo         = ephemeral.azurerm_key_vault_secret.database_password.value
  administrator_password_wo_version = var.secret_versions.database

  dynamic "high_availability" {
    for_each = var.database.zone_redundant ? ["ZoneRedundant"] : []
    content {
      mode = high_availability.value
    }
  }

  depends_on = [azurerm_private_dns_zone_virtual_network_link.this, azurerm_subnet_network_security_group_association.database]

  lifecycle {
    prevent_destroy = true
    # Azure picks the zones, and swaps them at a failover.
    ignore_changes = [zone, high_availability[0].standby_availability_zone]
  }
}

resource "azurerm_postgresql_flexible_server_database" "log" {
  name      = "countersign"
  server_id = azurerm_postgresql_flexible_server.this.id

  lifecycle {
    prevent_destroy = true
  }
}
