output "url" {
  description = "Where the gate and its console are, inside the network."
  value       = local.url
}

output "address" {
  description = "The gate's private address, for a VPN's routes or another DNS server."
  value       = azurerm_container_app_environment.this.static_ip_address
}

output "configuration" {
  description = "What the init job seals. Later changes take effect only through `countersign apply`."
  value       = local.configuration
}

output "init_command" {
  description = "Starts the init job."
  value       = "az containerapp job start --resource-group ${local.group} --name ${azurerm_container_app_job.init.name}"
}

output "audience" {
  description = "The audience of tokens for the gate."
  value       = local.ids.audience
}

output "gate_client_id" {
  description = "The gate's identity, as AADClientId in LAQueryLogs."
  value       = local.gate.client_id
}

output "logic_app_principal_id" {
  description = "The agent's identity, which must never be given a role on the workspace."
  value       = local.logic_app.principal_id
}

output "vault_uri" {
  description = "The vault that holds the seed."
  value       = azurerm_key_vault.this.vault_uri
}
