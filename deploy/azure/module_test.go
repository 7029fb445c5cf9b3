package azure_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// blocks returns the bodies of one kind of top-level block, by their labels. It relies on `tofu fmt`.
func blocks(t *testing.T, kind string) map[string]string {
	t.Helper()
	block := regexp.MustCompile(`(?ms)^` + kind + ` "([^\n]+)" \{\n(.*?)^\}$`)
	found := map[string]string{}
	for _, path := range glob(t, "*.tf") {
		for _, match := range block.FindAllStringSubmatch(read(t, path), -1) {
			found[strings.ReplaceAll(match[1], `" "`, ".")] = match[2]
		}
	}
	return found
}

func resources(t *testing.T) map[string]string {
	t.Helper()
	return blocks(t, "resource")
}

// setting returns the first value that a block gives to a name, at any depth.
func setting(block, name string) string {
	if match := regexp.MustCompile(`(?m)^\s*` + name + ` += (.*)$`).FindStringSubmatch(block); match != nil {
		return match[1]
	}
	return ""
}

func expect(t *testing.T, block string, want map[string]string, name string) {
	t.Helper()
	for key, value := range want {
		equal(t, name+"."+key, setting(block, key), value)
	}
}

func TestNothingIsPublic(t *testing.T) {
	private := map[string]map[string]string{
		"azurerm_container_app_environment":  {"internal_load_balancer_enabled": "true", "public_network_access": `"Disabled"`},
		"azurerm_key_vault":                  {"public_network_access_enabled": "false", "default_action": `"Deny"`, "purge_protection_enabled": "true"},
		"azurerm_postgresql_flexible_server": {"public_network_access_enabled": "false"},
		"azurerm_storage_account":            {"public_network_access_enabled": "false", "default_action": `"Deny"`, "allow_nested_items_to_be_public": "false"},
		"azurerm_logic_app_standard": {
			"public_network_access": `"Disabled"`, "https_only": "true", "vnet_route_all_enabled": "true",
			"ftp_publish_basic_authentication_enabled": "false", "scm_publish_basic_authentication_enabled": "false",
		},
		"azuread_service_principal": {"app_role_assignment_required": "true"},
	}
	unseen := maps.Clone(private)
	for name, block := range resources(t) {
		kind, _, _ := strings.Cut(name, ".")
		expect(t, block, private[kind], name)
		delete(unseen, kind)
		if strings.Contains(kind, "public_ip") || strings.Contains(kind, "firewall_rule") {
			t.Errorf("%s opens a way in", name)
		}
	}
	equal(t, "types that the module lacks", len(unseen), 0)
}

func TestWhatWidensIsOptIn(t *testing.T) {
	for name, value := range map[string]string{"grants": "[]", "ampls": "null", "serving": "false"} {
		equal(t, name+"'s default", setting(blocks(t, "variable")[name], "default"), value)
	}
}

func TestSecretsStayOutOfTheState(t *testing.T) {
	all := resources(t)
	for name, block := range all {
		if strings.HasPrefix(name, "azurerm_key_vault_secret.") && setting(block, "value_wo") == "" || strings.HasPrefix(name, "random_") {
			t.Errorf("%s would be stored", name)
		}
	}
	equal(t, "the stored password", setting(all["azurerm_postgresql_flexible_server.this"], "administrator_password"), "")
	for _, name := range []string{"tls_pem", "notify_url"} {
		equal(t, name+" is ephemeral", setting(blocks(t, "variable")[name], "ephemeral"), "true")
	}
	if !strings.Contains(all["azurerm_key_vault_secret.database"], `?sslmode=verify-full"`) {
		t.Error("the database's certificate is not verified")
	}
}

func TestTheLogOutlivesAMistake(t *testing.T) {
	all := resources(t)
	for _, name := range []string{"azurerm_key_vault_secret.seed", "azurerm_postgresql_flexible_server.this", "azurerm_postgresql_flexible_server_database.log"} {
		equal(t, name+" is kept", setting(all[name], "prevent_destroy"), "true")
	}
	equal(t, "the seed's version", setting(all["azurerm_key_vault_secret.seed"], "value_wo_version"), "1")
	if !strings.Contains(all["azurerm_container_app_job.init"], "manual_trigger_config") || strings.Contains(all["azurerm_container_app.gate"], "init_container") {
		t.Error("init could run without being asked")
	}
}

func TestOneGateAtATime(t *testing.T) {
	expect(t, resources(t)["azurerm_container_app.gate"], map[string]string{
		"min_replicas": "1", "max_replicas": "1", "revision_mode": `"Single"`, "replace_triggered_by": "[terraform_data.revision]",
	}, "gate")
}

func TestTheAgentCannotGoAroundTheGate(t *testing.T) {
	all := resources(t)
	var granted []string
	for name, block := range all {
		if strings.Contains(name, "role_assignment.") && strings.Contains(block, "logic_app") {
			granted = append(granted, name)
		}
	}
	slices.Sort(granted)
	equal(t, "the Logic App's assignments", granted, []string{"azuread_app_role_assignment.logic_app", "azurerm_role_assignment.logic_app"})
	equal(t, "its app role's API", setting(all["azuread_app_role_assignment.logic_app"], "resource_object_id"), "azuread_service_principal.gate.object_id")
	equal(t, "its role's scope", setting(all["azurerm_role_assignment.logic_app"], "scope"), "var.model.account_id")
	equal(t, "its identities", setting(all["azurerm_logic_app_standard.this"], "identity_ids"), "[local.logic_app.id]")
}
