package azuretest

import (
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

const incidentsPath = "/subscriptions/" + Subscription + "/resourceGroups/" + ResourceGroup +
	"/providers/Microsoft.OperationalInsights/workspaces/" + WorkspaceName + "/providers/Microsoft.SecurityInsights/incidents"

// A handler runs with the cloud's lock held.
type handler func(*http.Request) Reply

// A replyCatcher takes a handler's Reply out through a ServeMux, so that it can be kept before it is sent.
type replyCatcher struct{ Reply }

func (*replyCatcher) Header() http.Header         { return http.Header{} }
func (*replyCatcher) Write(b []byte) (int, error) { return len(b), nil }
func (*replyCatcher) WriteHeader(int)             {}

func (c *Cloud) route() {
	for pattern, h := range map[string]handler{
		"GET /identity/token":                                            c.token,
		"POST /logs/v1/workspaces/" + Workspace + "/query":               c.query,
		"GET /graph/v1.0/security/incidents":                             c.listDefenderIncidents,
		"GET /graph/v1.0/security/incidents/{id}":                        c.getDefenderIncident,
		"GET /arm" + eventsPath:                                          versioned(listEvents),
		"GET /arm" + incidentsPath:                                       versioned(c.listIncidents),
		"GET /arm" + incidentsPath + "/{name}":                           c.onIncident(getIncident),
		"PUT /arm" + incidentsPath + "/{name}":                           c.onIncident(putIncident),
		"PUT /arm" + incidentsPath + "/{name}/comments/{comment}":        c.onIncident(putComment),
		"POST /arm" + incidentsPath + "/{name}/entities":                 c.onIncident(listEntities),
		"POST /defender/api/machines/{id}/isolate":                       c.queue("Isolate"),
		"POST /defender/api/machines/{id}/unisolate":                     c.queue("Unisolate"),
		"GET /defender/api/machineactions/{id}":                          c.getMachineAction,
		"POST /ingest/dataCollectionRules/" + Rule + "/streams/{stream}": upload,
	} {
		c.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { w.(*replyCatcher).Reply = h(r) })
	}
}

func (c *Cloud) answer(r *http.Request) Reply {
	caught := &replyCatcher{Fault(http.StatusNotFound, "PathNotFoundError", "The requested path does not exist")}
	c.routes.ServeHTTP(caught, r)
	return caught.Reply
}

func (c *Cloud) token(r *http.Request) Reply {
	resource := r.FormValue("resource")
	for service, token := range c.tokens {
		if resource == c.Endpoint(service) && r.Header.Get("X-Identity-Header") == c.secret && r.FormValue("api-version") == "2019-08-01" {
			expires := strconv.FormatInt(time.Now().Add(24*time.Hour).Unix(), 10)
			return answer(http.StatusOK, map[string]string{"access_token": token, "expires_on": expires, "resource": resource, "token_type": "Bearer"})
		}
	}
	return Fault(http.StatusBadRequest, "InvalidRequest", "The header, the version or the resource is wrong.")
}

func versioned(h handler) handler {
	return func(r *http.Request) Reply {
		if !r.URL.Query().Has("api-version") {
			return Fault(http.StatusBadRequest, "MissingApiVersionParameter", "The api-version query parameter is required.")
		}
		return h(r)
	}
}

// Fault returns an error as all the services write one.
func Fault(status int, code, message string) Reply {
	return answer(status, map[string]map[string]string{"error": {"code": code, "message": message}})
}

func answer(status int, body any) Reply {
	encoded, err := json.Marshal(body, json.Deterministic(true))
	if err != nil {
		return Reply{Status: http.StatusInternalServerError, Body: err.Error()}
	}
	return Reply{Status: status, Body: string(encoded)}
}

// decode reports whether a request has a JSON body that fits.
func decode(r *http.Request, into any, options ...json.Options) bool {
	return r.Header.Get("Content-Type") == "application/json" && json.UnmarshalRead(r.Body, into, options...) == nil
}

// ago keeps the samples recent.
func ago(d time.Duration) string { return time.Now().Add(-d).UTC().Format(time.RFC3339) }
