package azureid

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	fetchTimeout  = 30 * time.Second
	maxReplyBytes = 1 << 20
)

var (
	// transport is used bare, so it takes no proxy and follows no redirect.
	transport = &http.Transport{DisableKeepAlives: true}

	bearerToken = regexp.MustCompile(`^[A-Za-z0-9._~+/-]+=*$`)
	entraCode   = regexp.MustCompile(`AADSTS[0-9]{5,9}\b`)
)

// fetch words its own errors, since a transport's or an endpoint's can quote a secret.
func (build issuer) fetch(ctx context.Context, resource string, now time.Time) (token, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := build(ctx, resource)
	if err != nil {
		return token{}, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return token{}, errors.New("the identity endpoint did not answer; check IDENTITY_ENDPOINT or AZURE_AUTHORITY_HOST")
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if response.StatusCode != http.StatusOK {
		answer := strings.TrimSpace(fmt.Sprintf("%d %s", response.StatusCode, entraCode.Find(body)))
		return token{}, fmt.Errorf("the identity endpoint answered %s; check that this app has the identity, and its client id", answer)
	}
	var granted grant
	if err != nil || json.Unmarshal(body, &granted) != nil || !bearerToken.MatchString(granted.AccessToken) {
		return token{}, errors.New("the identity endpoint's reply holds no token; check IDENTITY_ENDPOINT or AZURE_AUTHORITY_HOST")
	}
	expires := granted.expiry(now)
	if !now.Before(expires) {
		return token{}, errors.New("the identity endpoint gave a token with no time left; check this machine's clock")
	}
	return token{granted.AccessToken, expires}, nil
}

// A grant has its times as numbers or as strings, depending on the platform.
type grant struct {
	AccessToken string         `json:"access_token"`
	ExpiresIn   jsontext.Value `json:"expires_in"`
	ExpiresOn   jsontext.Value `json:"expires_on"`
}

func (g grant) expiry(now time.Time) time.Time {
	on := strings.Trim(string(g.ExpiresOn), `"`)
	if seconds, err := strconv.ParseInt(on, 10, 64); err == nil {
		return time.Unix(seconds, 0)
	}
	if date, err := time.Parse(time.RFC3339, on); err == nil {
		return date
	}
	if seconds, err := strconv.ParseInt(strings.Trim(string(g.ExpiresIn), `"`), 10, 32); err == nil {
		return now.Add(time.Duration(seconds) * time.Second)
	}
	// With a time in some other form, the token serves a short while and is asked for again.
	return now.Add(refreshPause)
}
