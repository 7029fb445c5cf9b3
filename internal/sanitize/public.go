package sanitize

// resourceSuffixes are the domains under which a customer names a resource.
var resourceSuffixes = []string{
	"azurewebsites.net", "appserviceenvironment.net", "azurestaticapps.net", "azurecontainerapps.io", "azurecontainer.io", "azurecr.io", "azmk8s.io",
	"logic.azure.com", "api.powerplatform.com", "azure-api.net", "azure-apim.net", "azure-automation.net", "webhook.office.com",
	"vault.azure.net", "vaultcore.azure.net", "managedhsm.azure.net", "azconfig.io",
	"blob.core.windows.net", "dfs.core.windows.net", "file.core.windows.net", "queue.core.windows.net", "table.core.windows.net", "web.core.windows.net",
	"openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com", "search.windows.net",
	"postgres.database.azure.com", "mysql.database.azure.com", "database.windows.net", "documents.azure.com", "cosmos.azure.com",
	"redis.cache.windows.net", "servicebus.windows.net", "kusto.windows.net", "eventgrid.azure.net",
	"ingest.monitor.azure.com", "ods.opinsights.azure.com", "oms.opinsights.azure.com",
	"cloudapp.azure.com", "cloudapp.net", "trafficmanager.net", "azurefd.net", "azureedge.net",
	"onmicrosoft.com", "b2clogin.com", "ciamlogin.com", "sharepoint.com",

	"azurewebsites.us", "azurecontainerapps.us", "logic.azure.us", "openai.azure.us", "onmicrosoft.us",
	"vault.usgovcloudapi.net", "blob.core.usgovcloudapi.net", "database.usgovcloudapi.net",
	"chinacloudsites.cn", "logic.azure.cn", "vault.azure.cn", "onmschina.cn", "blob.core.chinacloudapi.cn", "database.chinacloudapi.cn",
}

// publicLabels begin the private-link zones, and the names under those suffixes that are the same for everyone.
var publicLabels = []string{"privatelink", "scm", "ossrdbms-aad", "www", "postgres", "environment"}

// publicGUIDs are the same in every tenant.
var publicGUIDs = []string{
	// Azure's built-in roles.
	"8e3af657-a8ff-443c-a75c-2fe8c4bcb635", // Owner
	"b24988ac-6180-42a0-ab88-20f7382dd24c", // Contributor
	"acdd72a7-3385-48ef-bd42-f606fba81ae7", // Reader
	"18d7d88d-d35e-4fb5-a5c3-7773c20a72d9", // User Access Administrator
	"4d97b98b-1d4f-4787-a291-c67834d212e7", // Network Contributor
	"e40ec5ca-96e0-45a2-b4ff-59039f2c2b59", // Managed Identity Contributor
	"f1a07417-d97a-45cb-824c-7a7467783830", // Managed Identity Operator
	"39bc4728-0917-49c7-9d2c-d95423bc2eb4", // Security Reader
	"8d289c81-5878-46d4-8554-54e1e3d8b5cb", // Microsoft Sentinel Reader
	"3e150937-b8fe-4cfb-8069-0eaf05ecd056", // Microsoft Sentinel Responder
	"ab8e14d6-4a74-4a29-9ba8-549422addade", // Microsoft Sentinel Contributor
	"f4c81013-99ee-4d62-a7ee-b3f1f648599a", // Microsoft Sentinel Automation Contributor
	"73c42c96-874c-492b-b04d-ab87d138a893", // Log Analytics Reader
	"3b03c2da-16b3-4a49-8834-0f8130efdd3b", // Log Analytics Data Reader
	"92aaf0da-9dab-42b6-94a3-d43ce8d16293", // Log Analytics Contributor
	"43d0d8ad-25c7-4714-9337-8ba259a9fe05", // Monitoring Reader
	"3913510d-42f4-4e42-8a64-420c390055eb", // Monitoring Metrics Publisher
	"87a39d53-fc1b-424a-814c-f7e04687dc9e", // Logic App Contributor
	"00482a5a-887f-4fb3-b363-3b7fe8e74483", // Key Vault Administrator
	"12338af0-0e69-4776-bea7-57ae8d297424", // Key Vault Crypto User
	"4633458b-17de-408a-b874-0445c86b69e6", // Key Vault Secrets User
	"b86a8fe4-44ce-4948-aee5-eccb2c155cd7", // Key Vault Secrets Officer
	"17d1049b-9a84-46fb-8f53-869881c3d3ab", // Storage Account Contributor
	"b7e6dc6d-f1e8-4753-8033-0f276bb0955b", // Storage Blob Data Owner
	"ba92f5b4-2d11-453d-a403-e96b0029c9fe", // Storage Blob Data Contributor
	"2a2b9908-6ea1-4ae2-8e65-a410df84e7d1", // Storage Blob Data Reader
	"974c5e8b-45b9-4653-ba55-5f855dd0fb88", // Storage Queue Data Contributor
	"0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3", // Storage Table Data Contributor
	"7f951dda-4ed3-4680-a7ca-43fe172d538d", // AcrPull
	"5e0bd9bd-7b93-4f28-af87-19fc36ad61bd", // Cognitive Services OpenAI User

	// Microsoft's own applications, and their roles.
	"00000003-0000-0000-c000-000000000000", // Microsoft Graph
	"45cc0394-e837-488b-a098-1918f48d186c", // SecurityIncident.Read.All
	"34bf0e97-1971-4929-b999-9e2442d941d7", // SecurityIncident.ReadWrite.All
	"fc780465-2017-40d4-a0c5-307022471b92", // Defender for Endpoint
}
