package sanitize

import (
	"strings"
	"testing"
)

// Made-up values, in parts so that other scanners pass over them.
const (
	tenant   = "6f1c2a9e-41d7-4b3a-9c55-0e8d7a21b4f3"
	password = "Tr0ub4dor" + "-and-3x"
	jwt      = "eyJhbGciOiJSUzI1NiJ9." + "eyJzdWIiOiJhZ2VudCJ9." + "c2lnbmF0dXJlLWJ5dGVz"
	keyBody  = "MC4CAQAwBQYDK2VwBCIEIG5vdCBhIHJlYWwga2V5IGF0IGFsbA"
	beginKey = "-----BEGIN " + "PRIVATE KEY-----"
	endKey   = "-----END " + "PRIVATE KEY-----"
	callback = "https://prod-07.westeurope.logic.azure.com:443/workflows/9a1b/triggers/manual/paths/invoke?sv=1.0&sig=" + "k3Jx9_Qw7LmZ0pV2"
	slackURL = "https://hooks.slack.com/" + "services/T0AAB12CD/B0EEF34GH/" + "q8Zr2mXv5KpL7nWd3YtB6cJs"
)

// dirty gives a text with one finding, and what it becomes.
var dirty = []struct {
	file, text string
	kind       Kind
	want       string
}{
	{"a.md", "tenant " + tenant, GUID, "tenant 00000000-0000-0000-0000-000000000001"},
	{"a.md", "%2Fsubscriptions%2F" + strings.ToUpper(tenant), GUID, "%2Fsubscriptions%2F00000000-0000-0000-0000-000000000001"},
	{"a.md", "https://soc-gate.azurewebsites.net/api.", Host, "https://redacted-1.example/api."},
	{"a.md", "https%3A%2F%2Fkv1.vault.azure.net%2F", Host, "https%3A%2F%2Fredacted-1.example%2F"},
	{"a.xml", "<h>acct.privatelink.blob.core.windows.net</h>", Host, "<h>redacted-1.example</h>"},
	{"a.md", "gate.calm-1a2b.westeurope.azurecontainerapps.io", Host, "redacted-1.example"},
	{"a.md", "postgres://gate@db1.postgres.database.azure.com/log", Host, "postgres://gate@redacted-1.example/log"},
	{"a.json", `"to:\nAda.L@fabrikam.onmicrosoft.com"`, Email, `"to:\nredacted-1@example.com"`},
	{"a.py", "to='ada@notexample.com'", Email, "to='redacted-1@example.com'"},
	{"a.md", "[run](" + callback + ")", CallbackURL, "[run](https://redacted-1.example/)"},
	{"a.json", `"` + strings.NewReplacer("&", `\u0026`, "/", `\/`).Replace(callback) + `"`, CallbackURL, `"https://redacted-1.example/"`},
	{"a.txt", "?sv=2024&sig=k3Jx9%2BQw7LmZ&sp=r", Secret, "?sv=2024&sig=REDACTED_1&sp=r"},
	{"a.yaml", "a: { url: " + slackURL + ", b: c }", WebhookURL, "a: { url: https://redacted-1.example/, b: c }"},
	{"a.sh", "curl -H 'Authorization: Bearer " + jwt + "'", JWT, "curl -H 'Authorization: Bearer REDACTED_1'"},
	{"a.yaml", "k: |\n  " + beginKey + "\n  " + keyBody + "\n  " + endKey + "\nb: c\n", PrivateKey, "k: |\n  REDACTED_1\nb: c\n"},
	{"a.json", `"` + beginKey + `\n` + keyBody + `"`, PrivateKey, `"REDACTED_1"`},
	{"a.txt", "Protocol=https;AccountKey=" + keyBody + "==;A=b", ConnectionString, "Protocol=https;AccountKey=REDACTED_1;A=b"},
	{"a.txt", "Server=db;Password=two words;A=b", ConnectionString, "Server=db;Password=REDACTED_1;A=b"},
	{"a.env", "DB=postgres://gate:hunter2@db.corp.net/log", ConnectionString, "DB=postgres://gate:REDACTED_1@db.corp.net/log"},
	{"a.json", `{"clientSecret": "a\"b c", "b": 1}`, Secret, `{"clientSecret": "REDACTED_1", "b": 1}`},
	{"a.json", `{"body": "{\"apiKey\":\"hunter2\"}"}`, Secret, `{"body": "{\"apiKey\":\"REDACTED_1\"}"}`},
	{"a.json", `{"password": 123456}`, Secret, `{"password": "REDACTED_1"}`},
	{"a.json", `{"adminPassword": {"value": "hunter2"}}`, Secret, `{"adminPassword": {"value": "REDACTED_1"}}`},
	{"a.json", `{"name": "API_KEY", "value": "hunter2"}`, Secret, `{"name": "API_KEY", "value": "REDACTED_1"}`},
	{"a.yaml", "- name: DB_PASSWORD\n  value: hunter2\n", Secret, "- name: DB_PASSWORD\n  value: REDACTED_1\n"},
	{"a.yaml", "password: two, words # old\r\n", Secret, "password: REDACTED_1 # old\r\n"},
	{"a.yaml", "a: { token: hunter2, b: c }", Secret, "a: { token: REDACTED_1, b: c }"},
	{"a.yaml", "secret: >-\n  one\n  two\nb: c\n", Secret, "secret: >-\n  REDACTED_1\nb: c\n"},
	{"a.tf", `client_secret = "$ecr3t!"`, Secret, `client_secret = "REDACTED_1"`},
	{"a.tf", "variable \"db_password\" {\n  type = string\n  default = \"hunter2\"\n}", Secret, "variable \"db_password\" {\n  type = string\n  default = \"REDACTED_1\"\n}"},
	{".env.local", "\ufeffexport SMTP_PASS=a&b;c\n", Secret, "\ufeffexport SMTP_PASS=REDACTED_1\n"},
	{".env", "PASSWORD=(k3[9s\n", Secret, "PASSWORD=REDACTED_1\n"},
	{"a.yaml", "password: &db Xk3[9s\n", Secret, "password: &db REDACTED_1\n"},
	{"a.sh", "API_KEY=hunter2 ./run", Secret, "API_KEY=REDACTED_1 ./run"},
	{"a.md", "use ghp_" + strings.Repeat("a1B", 12), Secret, "use REDACTED_1"},
}

var harmless = map[string]string{
	"a.md": `00000000-0000-0000-0000-000000000000 roleDefinitions/8D289C81-5878-46D4-8554-54E1E3D8B5CB
		privatelink.blob.core.windows.net scm.privatelink.azurewebsites.net *.azurewebsites.net .vault.azure.net postgres.database.azure.com
		https://management.azure.com https://login.microsoftonline.com https://api.loganalytics.io https://cognitiveservices.azure.com
		https://ossrdbms-aad.database.windows.net <name>.westus.logic.azure.com APP_NAME.azurewebsites.net YOUR-RESOURCE.openai.azure.com
		a@example.com b@mail.example.org c@acme.example sk-ssh-ed25519@openssh.com git@github.com icon@2x.png members@odata.bind
		The token: whoever holds it can call. Keep it secret: always. The URL has sig= in it, like https://a.example/?sig=SIGNATURE_GOES_HERE
		https://hooks.slack.com/services/T00000000/B00000000/XXXXXXXXXXXXXXXXXXXXXXXX Bearer authentication-scheme
		` + beginKey + "\n...\n" + endKey,
	"a.yaml": "password: { env: SMTP_PASSWORD }\nsecret: {file: a.txt}\ntoken: ${{ secrets.TOKEN }}\nid-token: write\nbearer:\n  env: TOKEN\n" +
		"api_key: <your key>\nb: { password: *shared }\nmax_tokens: 4096\ntoken_url: abcdef\nprivate_key: /run/secrets/key\n",
	"a.tf": `password = random_password.db.result
		client_secret = var.client_secret
		token = "${local.a}-b"
		host = "${var.name}-gate.azurewebsites.net"
		url = "postgres://gate:${random_password.db.result}@${local.host}/log"
		a = var.token == "none" ? 1 : 0
		variable "password" { type = string }`,
	"a.json": `{"password": "[parameters('p')]", "apiKey": "@appsetting('KEY')", "secret": "", "token": null,
		"clientSecret": "@Microsoft.KeyVault(SecretName=a)", "adminPassword": {"type": "securestring"}}`,
	"a.sh": "export COUNTERSIGN_TOKEN=$(countersign task start soc)\nPASSWORD=\"$1\" API_KEY=$KEY TOKEN=${TOKEN} SECRET=changeme\n",
	"a.go": `token := strings.TrimSpace(line); c := Config{Password: password}; print("Password: ", name, "!")`,
}

func cleaned(t *testing.T, name, text string) string {
	t.Helper()
	s := new(sweep)
	s.finder.learn(name, text)
	s.placeholders.reserve(text)
	out, err := s.clean(name, text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return out
}

func TestWhatIsFound(t *testing.T) {
	for _, c := range dirty {
		matches := new(finder).find(c.file, c.text)
		if len(matches) != 1 || matches[0].kind != c.kind {
			t.Errorf("%q: got %+v; want one %s", c.text, matches, c.kind)
			continue
		}
		if m := matches[0]; strings.Contains(m.excerpt(c.text), c.text[m.start:m.end]) {
			t.Errorf("the excerpt %q shows the value", m.excerpt(c.text))
		}
		if got := cleaned(t, c.file, c.text); got != c.want {
			t.Errorf("%q became %q; want %q", c.text, got, c.want)
		}
	}
}

func TestWhatIsLeftAlone(t *testing.T) {
	for name, text := range harmless {
		for _, m := range new(finder).find(name, text) {
			t.Errorf("%s: %q is taken for a %s", name, text[m.start:m.end], m.kind)
		}
	}
}

func FuzzClean(f *testing.F) {
	for _, c := range dirty {
		f.Add(c.file, c.text)
	}
	for name, text := range harmless {
		f.Add(name, text)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		end := 0
		for _, m := range new(finder).find(name, text) {
			if m.start < end || m.end <= m.start || !strings.Contains(m.excerpt(text), "…") {
				t.Fatalf("%+v is empty, overlaps another or is not masked", m)
			}
			end = m.end
		}
		once := cleaned(t, name, text)
		if twice := cleaned(t, name, once); twice != once {
			t.Fatalf("a second run turns %q into %q", once, twice)
		}
	})
}
