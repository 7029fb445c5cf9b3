# Where the gate ships its events and checkpoints. See docs/events.md.
variable "ship_events" {
  description = "Make the tables and the data collection rule to which the gate ships its log's events."
  type        = bool
  default     = false
}

locals {
  streams = jsondecode(var.ship_events ? file("${path.module}/streams.json") : "{}")

  audit_sentinel = one([for i, rule in azurerm_monitor_data_collection_rule.events : {
    endpoint  = azurerm_monitor_data_collection_endpoint.events[i].logs_ingestion_endpoint
    rule      = rule.immutable_id
    client_id = local.gate.client_id
  }])
}

variable "workspace_location" {
  description = "The region of Sentinel's workspace, where the rule must be. By default it is the gate's."
  type        = string
  default     = null
}

resource "azurerm_log_analytics_workspace_table_custom_log" "events" {
  for_each = local.streams

  name         = "${each.key}_CL"
  workspace_id = var.workspace.id

  dynamic "column" {
    for_each = concat([{ name = "TimeGenerated", type = "datetime" }], each.value)
    content {
      name = column.value.name
      type = replace(column.value.type, "datetime", "dateTime")
    }
  }
}

resource "azurerm_monitor_data_collection_endpoint" "events" {
  count = var.ship_events ? 1 : 0

  name                          = var.name
  resource_group_name           = local.group
  location                      = coalesce(var.workspace_location, var.location)
  public_network_access_enabled = var.ampls == null
  tags                          = var.tags
}

resource "azurerm_monitor_private_link_scoped_service" "events" {
  count = var.ship_events && var.ampls != null ? 1 : 0

  name                = "events"
  resource_group_name = local.group
  scope_name          = azurerm_monitor_private_link_scope.this[0].name
  linked_resource_id  = azurerm_monitor_data_collection_endpoint.events[0].id
}

resource "azurerm_monitor_data_collection_rule" "events" {
  count = var.ship_events ? 1 : 0

  name                        = var.name
  resource_group_name         = local.group
  location                    = azurerm_monitor_data_collection_endpoint.events[0].location
  data_collection_endpoint_id = azurerm_monitor_data_collection_endpoint.events[0].id
  tags                        = var.tags

  destinations {
    log_analytics {
      name                  = "sentinel"
      workspace_resource_id = var.workspace.id
    }
  }

  dynamic "stream_declaration" {
    for_each = local.streams
    content {
      stream_name = "Custom-${stream_declaration.key}"

      dynamic "column" {
        for_each = stream_declaration.value
        content {
          name = column.value.name
          type = column.value.type
        }
      }
    }
  }

  # A row is dated by its arrival, so that a detection still sees what comes late after an outage.
  dynamic "data_flow" {
    for_each = azurerm_log_analytics_workspace_table_custom_log.events
    content {
      streams       = ["Custom-${data_flow.key}"]
      destinations  = ["sentinel"]
      output_stream = "Custom-${data_flow.value.name}"
      transform_kql = "source | extend TimeGenerated = now()"
    }
  }
}

resource "azurerm_role_assignment" "events" {
  count = var.ship_events ? 1 : 0

  principal_id         = local.gate.principal_id
  principal_type       = "ServicePrincipal"
  role_definition_name = "Monitoring Metrics Publisher"
  scope                = azurerm_monitor_data_collection_rule.events[0].id
}

output "audit_sentinel" {
  description = "The value of audit.sentinel in the gate's configuration."
  value       = local.audit_sentinel
}
