locals {
  network_path = split("/", var.network.id)

  subnets = {
    gate      = { range = cidrsubnet(var.network.range, 2, 0), service = "Microsoft.App/environments", action = "join/action" }
    database  = { range = cidrsubnet(var.network.range, 2, 1), service = "Microsoft.DBforPostgreSQL/flexibleServers", action = "join/action" }
    logic-app = { range = cidrsubnet(var.network.range, 2, 2), service = "Microsoft.Web/serverFarms", action = "action" }
    endpoints = { range = cidrsubnet(var.network.range, 2, 3), service = null, action = null }
  }
}

resource "azurerm_subnet" "this" {
  for_each = local.subnets

  name                 = "${var.name}-${each.key}"
  resource_group_name  = local.network_path[4]
  virtual_network_name = local.network_path[8]
  address_prefixes     = [each.value.range]

  # The server archives its write-ahead log to storage, and adds this itself if it is missing.
  service_endpoints = each.key == "database" ? ["Microsoft.Storage"] : []

  dynamic "delegation" {
    for_each = compact([each.value.service])
    content {
      name = "delegation"
      service_delegation {
        name    = delegation.value
        actions = ["Microsoft.Network/virtualNetworks/subnets/${each.value.action}"]
      }
    }
  }
}

# The agent shares the network with the log, and must not reach it.
resource "azurerm_network_security_group" "database" {
  name                = "${var.name}-database"
  resource_group_name = local.group
  location            = var.location
  tags                = var.tags

  security_rule {
    name                       = "gate-and-standby"
    priority                   = 100
    direction                  = "Inbound"
    access                     = "Allow"
    protocol                   = "Tcp"
    source_address_prefixes    = [local.subnets.gate.range, local.subnets.database.range]
    source_port_range          = "*"
    destination_address_prefix = "*"
    destination_port_range     = "5432"
  }

  security_rule {
    name                       = "nobody-else"
    priority                   = 200
    direction                  = "Inbound"
    access                     = "Deny"
    protocol                   = "Tcp"
    source_address_prefix      = "*"
    source_port_range          = "*"
    destination_address_prefix = "*"
    destination_port_range     = "5432"
  }
}

resource "azurerm_subnet_network_security_group_association" "database" {
  subnet_id                 = azurerm_subnet.this["database"].id
  network_security_group_id = azurerm_network_security_group.database.id
}
