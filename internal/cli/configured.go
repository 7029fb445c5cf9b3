package cli

import (
	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/op"
)

// configured is what commands need to know of the configuration in force.
type configured struct {
	Lists      map[string]op.List `json:"lists"`
	Connectors map[string]struct {
		Rail string `json:"rail"`
	} `json:"connectors"`
	Tools map[string]struct {
		Use string `json:"use"`
	} `json:"tools"`
}

func (c *invocation) configured(gate *client.Client) (config configured, err error) {
	stored, err := gate.Config(c)
	if err == nil {
		err = json.Unmarshal(stored, &config)
	}
	return config, err
}
