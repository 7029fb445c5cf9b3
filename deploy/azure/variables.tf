variable "name" {
  description = "Names the resource group and what is in it. The vault, database, storage account and Logic App need it to be unique in Azure."
  type        = string

  validation {
    condition     = can(regex("^[a-z][a-z0-9]{2,19}$", var.name))
    error_message = "Use 3 to 20 lower-case letters and digits, beginning with a letter."
  }
}

variable "location" {
  description = "The region, which must be that of the virtual network."
  type        = string
}

variable "tags" {
  description = "Tags for every resource that takes them."
  type        = map(string)
  default     = {}
}

variable "network" {
  description = "An existing virtual network, and a free range in it of /24 or larger, which is cut into four subnets. OpenTofu must run inside this network, to reach the vault."
  type        = object({ id = string, range = string })

  validation {
    condition     = can(regex("(?i)^/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft.Network/virtualNetworks/[^/]+$", var.network.id))
    error_message = "The id must be the resource id of a virtual network."
  }
  validation {
    condition     = can(cidrnetmask(var.network.range)) && try(tonumber(split("/", var.network.range)[1]) <= 24, false)
    error_message = "The range must be an IPv4 range of /24 or larger."
  }
}

variable "private_dns_zone_ids" {
  description = "The privatelink zones that the network resolves already, as zone name to resource id. The module makes and links the others."
  type        = map(string)
  default     = {}

  validation {
    condition     = alltrue([for zone in keys(var.private_dns_zone_ids) : startswith(zone, "privatelink.")])
    error_message = "Each key must be a zone's name, which begins with privatelink."
  }
}

variable "hostname" {
  description = "The gate's name, which resolves only inside the network. Passkeys are tied to it, so it must never change."
  type        = string

  validation {
    condition     = can(regex("^([a-z0-9]([a-z0-9-]*[a-z0-9])?\\.)+[a-z]{2,}$", var.hostname))
    error_message = "Give a DNS name in lower case, with no scheme, port or path."
  }
}

variable "tls_pem" {
  description = "The certificate chain for hostname and its private key, in one PEM text. The Logic App and signers' phones must trust its issuer."
  type        = string
  sensitive   = true
  ephemeral   = true

  validation {
    condition     = strcontains(var.tls_pem, "BEGIN CERTIFICATE") && strcontains(var.tls_pem, "PRIVATE KEY") && !strcontains(var.tls_pem, "ENCRYPTED")
    error_message = "Give the certificate chain and then its unencrypted private key, both as PEM."
  }
}

variable "secret_versions" {
  description = "OpenTofu cannot see a change in a secret that it does not store. Raise a number to write that secret again and restart the gate."
  type = object({
    tls      = optional(number, 1)
    database = optional(number, 1)
    notify   = optional(number, 1)
  })
  default = {}

  validation {
    condition     = alltrue([for n in values(var.secret_versions) : n >= 1 && floor(n) == n])
    error_message = "Each version is a whole number, from 1."
  }
}

variable "image" {
  description = "The gate's image, by digest, and the resource id of the Azure container registry that holds it."
  type        = object({ reference = string, registry_id = string })

  validation {
    condition     = can(regex("^[^/]+/.+@sha256:[0-9a-f]{64}$", var.image.reference))
    error_message = "Write the reference as REGISTRY/NAME@sha256:DIGEST. A tag would let whoever can push replace the gate."
  }
}

variable "serving" {
  description = "Whether the gate runs. Leave it false until the init job has succeeded."
  type        = bool
  default     = false
}

variable "workspace" {
  description = "Sentinel's workspace: its resource id, and the GUID that the portal calls its workspace id. It is not looked up, since that would copy its shared keys into the state."
  type        = object({ id = string, guid = string })

  validation {
    condition     = can(regex("(?i)^/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft.OperationalInsights/workspaces/[^/]+$", var.workspace.id))
    error_message = "The id must be the resource id of a Log Analytics workspace."
  }
  validation {
    condition     = can(regex("^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", var.workspace.guid))
    error_message = "The guid must be a GUID in lower case."
  }
}

variable "grants" {
  description = "What the gate may do beyond querying the workspace: health_advisories, defender_incidents, incident_writes, machine_isolation. Each adds its permissions and its tools in tools.yaml."
  type        = set(string)
  default     = []

  validation {
    condition     = length(setsubtract(var.grants, ["health_advisories", "defender_incidents", "incident_writes", "machine_isolation"])) == 0
    error_message = "The grants are health_advisories, defender_incidents, incident_writes and machine_isolation."
  }
}

variable "people" {
  description = "Who signs, by name. Everyone signs the SOC tools; those who govern also sign changes to the gate."
  type = map(object({
    governs  = optional(bool, false)
    ssh_keys = optional(list(string), [])
  }))
}

variable "governance" {
  description = "How many of those who govern must sign a change, and the public half of a recovery key that is kept offline."
  type        = object({ quorum = optional(number, 2), recovery_key = string })

  validation {
    condition = var.governance.quorum >= 1 && var.governance.quorum <= length([
      for person in var.people : person if person.governs && anytrue([for key in person.ssh_keys : startswith(key, "sk-")])
    ])
    error_message = "The init job can ask nothing, so a quorum of those who govern must have hardware (sk-) SSH keys."
  }
  validation {
    condition     = can(regex("^(ssh|ecdsa|sk)-\\S+ \\S+", var.governance.recovery_key))
    error_message = "The recovery_key must be the one line of a .pub file."
  }
}

variable "notify" {
  description = "The type of the SOC's channel, teams or slack. It hears of held and denied actions, and the agent may post reports to it. With null there is none."
  type        = string
  default     = null

  validation {
    condition     = contains(["teams", "slack"], coalesce(var.notify, "teams"))
    error_message = "Use teams, slack or null."
  }
}

variable "notify_url" {
  description = "That channel's webhook URL."
  type        = string
  default     = ""
  sensitive   = true
  ephemeral   = true

  validation {
    condition     = var.notify == null || startswith(var.notify_url, "https://")
    error_message = "With notify set, give the webhook's HTTPS URL."
  }
}

variable "model" {
  description = "The agent's model: an existing Azure OpenAI account's resource id and endpoint, and a deployment in it."
  type        = object({ account_id = string, endpoint = string, deployment = string })

  validation {
    condition     = startswith(var.model.endpoint, "https://")
    error_message = "The endpoint must be an HTTPS URL."
  }
}

variable "database" {
  description = "The PostgreSQL server's size, how long its backups are kept, and whether it has a standby in another zone."
  type = object({
    sku            = optional(string, "GP_Standard_D2ds_v5")
    backup_days    = optional(number, 35)
    zone_redundant = optional(bool, false)
  })
  default = {}

  validation {
    condition     = var.database.backup_days >= 7 && var.database.backup_days <= 35
    error_message = "Azure keeps backups for 7 to 35 days."
  }
}

variable "audit_queries" {
  description = "Whether to turn on the workspace's LAQueryLogs. Set it to false if a diagnostic setting does so already."
  type        = bool
  default     = true
}

variable "ampls" {
  description = "The mode of an Azure Monitor private link scope for the workspace, Open or PrivateOnly; null makes none. It changes Azure Monitor's DNS for the whole network, which can have only one."
  type        = string
  default     = null

  validation {
    condition     = contains(["Open", "PrivateOnly"], coalesce(var.ampls, "Open"))
    error_message = "Use Open, PrivateOnly or null."
  }
}
