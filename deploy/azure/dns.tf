locals {
  storage_services = toset(["blob", "file", "queue", "table"])

  # By private link sub-resource.
  endpoint_zones = merge(
    { for service in local.storage_services : service => ["privatelink.${service}.core.windows.net"] },
    {
      vault   = ["privatelink.vaultcore.azure.net"]
      sites   = ["privatelink.azurewebsites.net"]
      account = ["privatelink.openai.azure.com"]
    },
    {
      for _ in compact([var.ampls]) : "azuremonitor" => [
        "privatelink.monitor.azure.com",
        "privatelink.oms.opinsights.azure.com",
        "privatelink.ods.opinsights.azure.com",
        "privatelink.agentsvc.azure-automation.net",
        "privatelink.blob.core.windows.net",
      ]
    },
  )

  database_zone = "${var.name}.private.postgres.database.azure.com"

  zone_ids = merge({ for name, zone in azurerm_private_dns_zone.this : name => zone.id }, var.private_dns_zone_ids)
}

# The gate's zone is its host name alone, so that it hides nothing else in the domain.
resource "azurerm_private_dns_zone" "this" {
  for_each = setsubtract(flatten([values(local.endpoint_zones), local.database_zone, var.hostname]), keys(var.private_dns_zone_ids))

  name                = each.key
  resource_group_name = local.group
  tags                = var.tags
}

resource "azurerm_private_dns_zone_virtual_network_link" "this" {
  for_each = azurerm_private_dns_zone.this

  name                  = var.name
  resource_group_name   = local.group
  private_dns_zone_name = each.value.name
  virtual_network_id    = var.network.id
  tags                  = var.tags

  # Other people's vaults and accounts that have private endpoints elsewhere would stop resolving.
  resolution_policy = startswith(each.key, "privatelink.") ? "NxDomainRedirect" : null
}

resource "azurerm_private_dns_a_record" "gate" {
  name                = "@"
  resource_group_name = local.group
  zone_name           = azurerm_private_dns_zone.this[var.hostname].name
  ttl                 = 300
  records             = [azurerm_container_app_environment.this.static_ip_address]
  tags                = var.tags
}
