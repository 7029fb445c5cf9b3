package azuretest

import "slices"

// The workspace.
const (
	Workspace     = "11111111-1111-4111-8111-111111111111"
	Subscription  = "22222222-2222-4222-8222-222222222222"
	ResourceGroup = "soc"
	WorkspaceName = "sentinel"
)

// The incidents' numbers in Sentinel.
const (
	// Ransomware names Laptop. Defender XDR raised it, and knows it as 900.
	Ransomware = 41
	// PasswordSpray names Server. Sentinel raised it.
	PasswordSpray = 42
)

// The machines' ids in Defender for Endpoint.
const (
	Laptop = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	Server = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
)

var hostNames = map[string]string{Laptop: "laptop-17", Server: "server-02"}

// An Incident is a Sentinel incident as it stands.
type Incident struct {
	Properties
	Comments []Comment

	name, machine, provider, providerID string
	version                             int
}

// Properties are those of an incident that a PUT replaces, and its number.
type Properties struct {
	Number                int     `json:"incidentNumber"`
	Title                 string  `json:"title"`
	Description           string  `json:"description,omitzero"`
	Severity              string  `json:"severity"`
	Status                string  `json:"status"`
	Classification        string  `json:"classification,omitzero"`
	ClassificationReason  string  `json:"classificationReason,omitzero"`
	ClassificationComment string  `json:"classificationComment,omitzero"`
	Owner                 Owner   `json:"owner"`
	Labels                []Label `json:"labels"`
}

// An Owner is whom an incident is assigned to.
type Owner struct {
	UserPrincipalName string `json:"userPrincipalName,omitzero"`
}

// A Label is a tag on an incident.
type Label struct {
	Name string `json:"labelName"`
}

// A Comment is a note on an incident.
type Comment struct{ ID, Message string }

func sampleIncidents() []*Incident {
	return []*Incident{{
		Properties: Properties{
			Number: Ransomware, Title: "Ransomware behaviour on laptop-17", Description: "Many files were renamed within a minute.",
			Severity: "High", Status: "Active", Owner: Owner{"analyst@acme.example"}, Labels: []Label{{"ransomware"}},
		},
		name: "33333333-3333-4333-8333-333333333341", machine: Laptop, provider: "Microsoft XDR", providerID: "900",
	}, {
		Properties: Properties{Number: PasswordSpray, Title: "Password spray against server-02", Severity: "Medium", Status: "New"},
		name:       "33333333-3333-4333-8333-333333333342", machine: Server, provider: "Azure Sentinel", providerID: "42",
	}}
}

// Incident returns an incident as it stands, or the zero Incident.
func (c *Cloud) Incident(number int) (found Incident) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, i := range c.incidents {
		if i.Number == number {
			found = *i
			found.Comments = slices.Clone(i.Comments)
		}
	}
	return found
}
