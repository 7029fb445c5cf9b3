resource "azurerm_monitor_diagnostic_setting" "this" {
  for_each = merge(
    {
      gate  = { id = azurerm_container_app_environment.this.id, categories = ["ContainerAppConsoleLogs", "ContainerAppSystemLogs"] }
      vault = { id = azurerm_key_vault.this.id, categories = ["AuditEvent"] }
    },
    { for name in ["queries"] : name => { id = var.workspace.id, categories = ["Audit"] } if var.audit_queries },
  )

  name                       = var.name
  target_resource_id         = each.value.id
  log_analytics_workspace_id = var.workspace.id

  dynamic "enabled_log" {
    for_each = each.value.categories
    content {
      category = enabled_log.value
    }
  }
}

resource "azurerm_monitor_private_link_scope" "this" {
  count = var.ampls == null ? 0 : 1

  name                  = var.name
  resource_group_name   = local.group
  query_access_mode     = var.ampls
  ingestion_access_mode = var.ampls
  tags                  = var.tags
}

resource "azurerm_monitor_private_link_scoped_service" "workspace" {
  count = var.ampls == null ? 0 : 1

  name                = "workspace"
  resource_group_name = local.group
  scope_name          = azurerm_monitor_private_link_scope.this[0].name
  linked_resource_id  = var.workspace.id
}
