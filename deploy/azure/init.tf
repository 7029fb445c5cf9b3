locals {
  init_secrets = toset(["seed", "database"])
}

# Started by hand, once. Were it run at every start, a lost log would pass for a new install.
resource "azurerm_container_app_job" "init" {
  name                         = "${var.name}-init"
  resource_group_name          = local.group
  location                     = var.location
  container_app_environment_id = azurerm_container_app_environment.this.id
  workload_profile_name        = "Consumption"
  replica_timeout_in_seconds   = 300
  replica_retry_limit          = 0
  tags                         = var.tags

  manual_trigger_config {
    parallelism              = 1
    replica_completion_count = 1
  }

  identity {
    type         = "UserAssigned"
    identity_ids = [local.init.id]
  }

  registry {
    server   = local.registry
    identity = local.init.id
  }

  dynamic "secret" {
    for_each = local.init_secrets
    content {
      name                = secret.key
      key_vault_secret_id = local.secrets[secret.key].url
      identity            = local.init.id
    }
  }

  # It holds nothing secret, but this is the way to give a file to a container that has no shell.
  secret {
    name  = "configuration"
    value = local.configuration
  }

  template {
    volume {
      name         = "secrets"
      storage_type = "Secret"
    }

    container {
      name   = "init"
      image  = var.image.reference
      args   = ["init", "${local.mount}/configuration"]
      cpu    = 0.25
      memory = "0.5Gi"

      dynamic "env" {
        for_each = local.init_secrets
        content {
          name        = local.environment[env.key]
          secret_name = env.key
        }
      }

      volume_mounts {
        name = "secrets"
        path = local.mount
      }
    }
  }

  depends_on = [azurerm_role_assignment.init]
}
