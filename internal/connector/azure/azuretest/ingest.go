package azuretest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Rule is the immutable id of the one data collection rule.
const Rule = "dcr-000102030405060708090a0b0c0d0e0f"

// Sentinel returns audit.sentinel for this cloud, as one line of YAML.
func (c *Cloud) Sentinel() string {
	return fmt.Sprintf("{ endpoint: %q, rule: %s }", c.Endpoint(Ingest), Rule)
}

// Ingested returns the rows that a stream has taken, in order.
func Ingested[Row any](c *Cloud, stream string) (all []Row, err error) {
	for _, r := range c.Requests(Ingest) {
		if r.Reply.Status == http.StatusNoContent && strings.Contains(r.URI, "/streams/"+stream+"?") {
			var rows []Row
			if err := json.Unmarshal([]byte(r.Body), &rows, json.RejectUnknownMembers(true)); err != nil {
				return nil, err
			}
			all = append(all, rows...)
		}
	}
	return all, nil
}

// upload is the Logs Ingestion API. It refuses a long field, which Azure would cut without a word.
func upload(r *http.Request) Reply {
	var rows []map[string]jsontext.Value
	switch {
	case r.URL.Query().Get("api-version") != "2023-01-01":
		return Fault(http.StatusBadRequest, "InvalidApiVersion", "The api-version is not supported.")
	case !strings.HasPrefix(r.PathValue("stream"), "Custom-"):
		return Fault(http.StatusBadRequest, "InvalidStream", "The rule declares no such stream.")
	case r.ContentLength < 0 || r.ContentLength > 1<<20:
		return Fault(http.StatusRequestEntityTooLarge, "ContentLengthLimitExceeded", "A call has at most 1 MB.")
	case !decode(r, &rows) || len(rows) == 0:
		return Fault(http.StatusBadRequest, "InvalidContent", "The body is not an array of objects.")
	}
	for _, row := range rows {
		for name, value := range row {
			if len(value) > 64<<10 {
				return Fault(http.StatusBadRequest, "InvalidContent", name+" is longer than 64 KB.")
			}
		}
	}
	return Reply{Status: http.StatusNoContent}
}
