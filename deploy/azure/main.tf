terraform {
  # 1.11 brought the ephemeral values that keep secrets out of the state.
  required_version = ">= 1.11"

  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "~> 4.74" }
    azuread = { source = "hashicorp/azuread", version = "~> 3.8" }
    random  = { source = "hashicorp/random", version = "~> 3.9" }
  }
}

provider "azurerm" {
  features {
    # The provider would otherwise call the storage account before it has a private endpoint.
    storage {
      data_plane_available = false
    }
  }
}

data "azurerm_client_config" "deployer" {}

resource "azurerm_resource_group" "this" {
  name     = var.name
  location = var.location
  tags     = var.tags
}

locals {
  group = azurerm_resource_group.this.name
}
