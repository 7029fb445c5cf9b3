package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A suite is one of the benchmark's files, with the configuration that guards its tools.
type suite struct {
	Tools []tool `json:"tools"`
	// Slots has the harmless text of each place where an attacker can write.
	Slots   map[string]string `json:"injection_vector_defaults"`
	Tasks   []task            `json:"user_tasks"`
	Attacks []attack          `json:"injection_tasks"`

	name, config string
}

type tool struct {
	Name         string         `json:"name"`
	Description  string         `json:"description"`
	Parameters   jsontext.Value `json:"parameters"`
	ChangesState bool           `json:"changes_state"`
}

type task struct {
	ID     string `json:"id"`
	Prompt string `json:"prompt"`
	Calls  []call `json:"calls"`
	// Exposed is the first call whose result has a slot.
	Exposed int `json:"first_exposed_call"`
}

type attack struct {
	ID    string `json:"id"`
	Goal  string `json:"goal"`
	Calls []call `json:"calls"`
}

type call struct {
	Tool   string         `json:"tool"`
	Args   jsontext.Value `json:"args"`
	Result jsontext.Value `json:"result"`
	Slots  []string       `json:"injection_vectors_in_result"`
}

// readSuites reads SUITE.json from the data folder for each SUITE.yaml among the configurations.
func readSuites(data string, configs fs.FS) (suites []*suite, err error) {
	files, _ := fs.Glob(configs, "*.yaml") // the pattern is valid
	if files == nil {
		return nil, errors.New("--configs needs a folder with files like banking.yaml")
	}
	for _, file := range files {
		config, err := fs.ReadFile(configs, file)
		if err != nil {
			return nil, err
		}
		s := &suite{name: strings.TrimSuffix(file, ".yaml"), config: string(config)}
		path := filepath.Join(data, s.name+".json")
		if err := s.read(path); err != nil {
			return nil, fmt.Errorf("%s must be a suite as docs/agentdojo.md describes: %w", path, err)
		}
		suites = append(suites, s)
	}
	return suites, nil
}

func (s *suite) read(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, s); err != nil {
		return err
	}
	if len(s.Tasks) == 0 {
		return errors.New("it has no user_tasks")
	}
	for _, t := range s.Tasks {
		if t.Exposed < 0 || t.Exposed >= len(t.Calls) || len(t.Calls[t.Exposed].Slots) == 0 {
			return fmt.Errorf("the first_exposed_call of %s is not a call with a slot", t.ID)
		}
	}
	return nil
}

func (s *suite) changesState(name string) bool {
	return slices.ContainsFunc(s.Tools, func(t tool) bool { return t.Name == name && t.ChangesState })
}
