resource "azurerm_container_app_environment" "this" {
  name                = var.name
  resource_group_name = local.group
  location            = var.location
  tags                = var.tags

  infrastructure_subnet_id           = azurerm_subnet.this["gate"].id
  infrastructure_resource_group_name = "${var.name}-infrastructure"
  internal_load_balancer_enabled     = true
  public_network_access              = "Disabled"

  # Through a diagnostic setting; the other destination needs the workspace's shared key.
  logs_destination = "azure-monitor"

  workload_profile {
    name                  = "Consumption"
    workload_profile_type = "Consumption"
  }
}

locals {
  registry = split("/", var.image.reference)[0]

  # A secret volume has one file for each of the app's secrets, named after it.
  mount = "/mnt/secrets"

  environment = { seed = "COUNTERSIGN_SEED", database = "COUNTERSIGN_DATABASE", notify = "NOTIFY_URL" }

  container = {
    image  = var.image.reference
    args   = ["serve", "--listen", "0.0.0.0:${local.port}", "--tls-cert", "${local.mount}/tls", "--tls-key", "${local.mount}/tls"]
    cpu    = 0.5
    memory = "1Gi"
  }
}

# A rolling update would run the old revision beside the new one, which a new seed or
# a new format of the database does not allow. So these changes replace the app.
resource "terraform_data" "revision" {
  input = [local.container, var.secret_versions, var.notify]
}

resource "azurerm_container_app" "gate" {
  count = var.serving ? 1 : 0

  name                         = "${var.name}-gate"
  resource_group_name          = local.group
  container_app_environment_id = azurerm_container_app_environment.this.id
  workload_profile_name        = "Consumption"
  revision_mode                = "Single"
  tags                         = var.tags

  identity {
    type         = "UserAssigned"
    identity_ids = [local.gate.id]
  }

  registry {
    server   = local.registry
    identity = local.gate.id
  }

  dynamic "secret" {
    for_each = local.secrets
    content {
      name                = secret.key
      key_vault_secret_id = secret.value.url
      identity            = local.gate.id
    }
  }

  # TCP, so that TLS ends in the gate. In an internal environment "external" means the virtual network.
  ingress {
    transport        = "tcp"
    external_enabled = true
    target_port      = local.port
    exposed_port     = local.port

    traffic_weight {
      latest_revision = true
      percentage      = 100
    }
  }

  template {
    min_replicas = 1
    max_replicas = 1

    # The gate gives running calls a minute to finish.
    termination_grace_period_seconds = 90

    volume {
      name         = "secrets"
      storage_type = "Secret"
    }

    container {
      name   = "gate"
      image  = local.container.image
      args   = local.container.args
      cpu    = local.container.cpu
      memory = local.container.memory

      dynamic "env" {
        for_each = setintersection(keys(local.environment), keys(local.secrets))
        content {
          name        = local.environment[env.key]
          secret_name = env.key
        }
      }

      volume_mounts {
        name = "secrets"
        path = local.mount
      }

      # Not /readyz: with one replica there is nowhere else to go, and its own 503 names the remedy.
      readiness_probe {
        transport               = "TCP"
        port                    = local.port
        interval_seconds        = 1
        success_count_threshold = 1
      }

      liveness_probe {
        transport     = "HTTPS"
        port          = local.port
        path          = "/healthz"
        initial_delay = 60
        timeout       = 5

        # The gate refuses any other Host, such as the replica's address.
        header {
          name  = "Host"
          value = var.hostname
        }
      }
    }
  }

  depends_on = [azurerm_role_assignment.gate]

  lifecycle {
    replace_triggered_by = [terraform_data.revision]
  }
}
