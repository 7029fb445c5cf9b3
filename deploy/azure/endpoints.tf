locals {
  endpoints = merge(
    { for service in local.storage_services : service => azurerm_storage_account.logic_app.id },
    { vault = azurerm_key_vault.this.id, account = var.model.account_id },
    { for _ in compact([var.ampls]) : "azuremonitor" => azurerm_monitor_private_link_scope.this[0].id },
  )
}

resource "azurerm_private_endpoint" "this" {
  for_each = local.endpoints

  name                = "${var.name}-${each.key}"
  resource_group_name = local.group
  location            = var.location
  subnet_id           = azurerm_subnet.this["endpoints"].id
  tags                = var.tags

  private_service_connection {
    name                           = var.name
    private_connection_resource_id = each.value
    subresource_names              = [each.key]
    is_manual_connection           = false
  }

  private_dns_zone_group {
    name                 = var.name
    private_dns_zone_ids = [for zone in local.endpoint_zones[each.key] : local.zone_ids[zone]]
  }

  depends_on = [azurerm_private_dns_zone_virtual_network_link.this]
}

# Apart from the others, because the Logic App cannot start until its storage has endpoints.
resource "azurerm_private_endpoint" "logic_app" {
  name                = "${var.name}-sites"
  resource_group_name = local.group
  location            = var.location
  subnet_id           = azurerm_subnet.this["endpoints"].id
  tags                = var.tags

  private_service_connection {
    name                           = var.name
    private_connection_resource_id = azurerm_logic_app_standard.this.id
    subresource_names              = ["sites"]
    is_manual_connection           = false
  }

  private_dns_zone_group {
    name                 = var.name
    private_dns_zone_ids = [for zone in local.endpoint_zones["sites"] : local.zone_ids[zone]]
  }

  depends_on = [azurerm_private_dns_zone_virtual_network_link.this]
}
