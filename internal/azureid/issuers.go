package azureid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/countersign-gate/countersign/internal/origin"
)

// An issuer builds the request for a resource's token.
type issuer func(ctx context.Context, resource string) (*http.Request, error)

// managedIdentity speaks the protocol of App Service, Functions and Container Apps.
// Their endpoint is plain HTTP on an address of the platform's choosing.
func managedIdentity(clientID string) (issuer, error) {
	endpoint, err := url.Parse(os.Getenv("IDENTITY_ENDPOINT"))
	if err != nil || endpoint.Hostname() == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("IDENTITY_ENDPOINT is not a URL; leave it as the platform sets it")
	}
	header := os.Getenv("IDENTITY_HEADER")
	if !httpguts.ValidHeaderFieldValue(header) {
		return nil, errors.New("IDENTITY_HEADER has a control character in it; leave it as the platform sets it")
	}
	return func(ctx context.Context, resource string) (*http.Request, error) {
		target, query := *endpoint, endpoint.Query()
		query.Set("api-version", "2019-08-01")
		query.Set("resource", resource)
		if clientID != "" {
			query.Set("client_id", clientID)
		}
		target.RawQuery = query.Encode()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
		if err != nil {
			return nil, errors.New("IDENTITY_ENDPOINT cannot be used; leave it as the platform sets it")
		}
		request.Header.Set("X-Identity-Header", header)
		return request, nil
	}, nil
}

// federatedIdentity trades the token that Kubernetes keeps in a file for one from Entra ID.
func federatedIdentity(clientID string) (issuer, error) {
	file, tenant := os.Getenv("AZURE_FEDERATED_TOKEN_FILE"), os.Getenv("AZURE_TENANT_ID")
	clientID = cmp.Or(clientID, os.Getenv("AZURE_CLIENT_ID"))
	if tenant == "" || clientID == "" {
		return nil, errors.New("set AZURE_TENANT_ID and AZURE_CLIENT_ID beside AZURE_FEDERATED_TOKEN_FILE")
	}
	authority, err := origin.Parse(os.Getenv("AZURE_AUTHORITY_HOST"))
	if err != nil {
		return nil, fmt.Errorf("AZURE_AUTHORITY_HOST: %w", err)
	}
	target := authority.JoinPath(url.PathEscape(tenant), "oauth2/v2.0/token").String()
	return func(ctx context.Context, resource string) (*http.Request, error) {
		assertion, err := os.ReadFile(file) // afresh each time, because the platform rotates it
		if err != nil {
			return nil, fmt.Errorf("AZURE_FEDERATED_TOKEN_FILE cannot be read (%w); check that it names the mounted file", errors.Unwrap(err))
		}
		form := url.Values{
			"grant_type":            {"client_credentials"},
			"client_id":             {clientID},
			"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
			"client_assertion":      {strings.TrimSpace(string(assertion))},
			"scope":                 {strings.TrimSuffix(resource, "/") + "/.default"},
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, strings.NewReader(form.Encode()))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		return request, nil
	}, nil
}
