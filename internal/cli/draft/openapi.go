package draft

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/strict"
)

// ErrNotOpenAPI is the error for a file that is something else.
var ErrNotOpenAPI = errors.New(`it has no "openapi"`)

var methods = []string{"get", "head", "post", "put", "patch", "delete"}

// AddOpenAPI drafts the operations of an OpenAPI 3 file. An empty baseURL means the file's own.
func (d *Draft) AddOpenAPI(text []byte, baseURL string) error {
	raw := jsontext.Value(text)
	if !raw.IsValid() {
		var report strict.Report
		if raw = report.FromYAML(text); report.Err() != nil {
			first, _, _ := strings.Cut(report.Err().Error(), "\n")
			return fmt.Errorf("%s; correct it, or save the file as JSON", first)
		}
	}
	root := readObject(raw)
	switch version := strings.Trim(string(root.get("openapi")), `"`); {
	case root.get("swagger") != nil:
		return errors.New("this is Swagger 2; convert it to OpenAPI 3")
	case version == "":
		return ErrNotOpenAPI
	case version != "3" && !strings.HasPrefix(version, "3."):
		return fmt.Errorf("this is OpenAPI %.20s; convert it to 3.0 or 3.1", version)
	}
	title := words(readObject(root.get("info")).text("title"))
	c := d.newConnector(cmp.Or(strings.Join(title[:min(len(title), 3)], "_"), "api"))
	c.settings = settings{Type: "http", URL: cmp.Or(baseURL, serverOf(root))}
	if c.settings.URL == "" {
		return errors.New("it names no server that is HTTPS, or HTTP on loopback; give one with --url")
	}
	doc, security := newDocument(raw), root.list("security")
	for _, path := range readObject(root.get("paths")) {
		item, err := doc.follow(path.Value)
		if err != nil {
			d.LeaveOut(path.Name, err)
		}
		for _, method := range item {
			if !slices.Contains(methods, method.Name) || !strings.HasPrefix(path.Name, "/") {
				continue
			}
			o := &operation{doc: doc, method: strings.ToUpper(method.Name), path: path.Name, item: item, own: readObject(method.Value)}
			t := o.tool()
			if own := cmp.Or(serverOf(o.own), serverOf(item)); own != "" && own != c.settings.URL && baseURL == "" {
				t.fault = errors.New("it has a server of its own; draft it apart, with --only and --url")
			}
			if c.Tools = append(c.Tools, t); len(security) == 0 {
				security = o.own.list("security")
			}
		}
	}
	c.authenticate(doc, security)
	d.add(c)
	return nil
}

// serverOf prefers HTTPS, since a spec may list its authors' own machine first.
func serverOf(o object) (found string) {
	for _, raw := range o.list("servers") {
		server := readObject(raw)
		address := server.text("url")
		for _, v := range readObject(server.get("variables")) {
			address = strings.ReplaceAll(address, "{"+v.Name+"}", strings.Trim(string(readObject(v.Value).get("default")), `"`))
		}
		if u, err := origin.Parse(address); err == nil && u.Scheme == "https" {
			return address
		} else if err == nil {
			found = cmp.Or(found, address)
		}
	}
	return found
}

// authenticate takes the first of the alternatives that the connector can meet.
func (c *Connector) authenticate(doc *document, alternatives []jsontext.Value) {
	for _, alternative := range alternatives {
		trial, schemes := *c, readObject(alternative)
		trial.settings.Headers = map[string]*Secret{}
		met := len(schemes) > 0
		for _, named := range schemes {
			scheme, _ := doc.follow(doc.at("#/components/securitySchemes/" + url.PathEscape(named.Name))) // then it is none that is known
			met = met && trial.meet(scheme)
		}
		if met {
			*c = trial
			return
		}
	}
	if slices.ContainsFunc(alternatives, func(raw jsontext.Value) bool { return readObject(raw) != nil }) {
		c.notes = append(c.notes, "No credential is drafted: the gate sends one only in a header, and this API asks for another kind.")
	}
}

func (c *Connector) meet(scheme object) bool {
	s := &c.settings
	free := s.Bearer == nil && s.OAuth == nil && s.Headers["Authorization"] == nil
	tokenURL := readObject(readObject(scheme.get("flows")).get("clientCredentials")).text("tokenUrl")
	_, unusable := origin.Parse(tokenURL)
	switch kind, name := scheme.text("type"), scheme.text("name"); {
	case kind == "apiKey" && scheme.text("in") == "header" && portable.MatchString(name):
		s.Headers[name] = c.secret(name)
	case !free:
		return false
	case kind == "oauth2" && unusable == nil:
		s.OAuth = &oauth{tokenURL, "CLIENT_ID", c.secret("client_secret")}
		c.notes = append(c.notes, "Put your client's id in place of CLIENT_ID, and check token_url: it is sent the secret.")
	case kind == "oauth2" || kind == "openIdConnect" || kind == "http" && strings.EqualFold(scheme.text("scheme"), "bearer"):
		s.Bearer = c.secret("token")
	case kind == "http" && strings.EqualFold(scheme.text("scheme"), "basic"):
		s.Headers["Authorization"] = c.secret("authorization")
		c.notes = append(c.notes, `The secret is the whole header: "Basic ", then USER:PASSWORD in base64.`)
	default:
		return false
	}
	return true
}
