package anchor

import (
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
)

// A fake is an S3 bucket with Object Lock, or an Azure container.
type fake struct {
	mu sync.Mutex
	// versions are by name, and then newest first.
	versions  []version
	requests  int
	loseReply bool
	status    int
}

type version struct{ name, id, content string }

func (f *fake) add(name, content string) {
	at, _ := slices.BinarySearchFunc(f.versions, name, func(v version, name string) int { return strings.Compare(v.name, name) })
	f.versions = slices.Insert(f.versions, at, version{name, fmt.Sprint("v+", len(f.versions)), content})
}

func (f *fake) with(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func reveal(secret op.Secret) (string, error) { return secret.Env + "-value", nil }

func signedForS3(r *http.Request, body []byte) bool {
	_, names, _ := strings.Cut(r.Header.Get("Authorization"), "SignedHeaders=")
	names, _, _ = strings.Cut(names, ",")
	again := &http.Request{Method: r.Method, Host: r.Host, Header: http.Header{}, URL: &url.URL{Path: r.URL.Path, RawQuery: r.URL.Query().Encode()}}
	for name := range r.Header {
		if lower := strings.ToLower(name); strings.HasPrefix(lower, "x-amz-") || slices.Contains(strings.Split(names, ";"), lower) {
			again.Header.Set(name, r.Header.Get(name))
		}
	}
	at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	signV4(again, body, "eu-west-1", "ID-value", "SECRET-value", at)
	return again.Header.Get("Authorization") == r.Header.Get("Authorization")
}

func startFake(t *testing.T, kind string) (*fake, *Anchor) {
	f, s3 := new(fake), kind == config.S3Anchor
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if r.URL.Path == "/token" {
			fmt.Fprintf(w, `{"access_token":"for-%s","token_type":"Bearer","expires_on":"%d"}`, strings.TrimPrefix(query.Get("resource"), "https://"), time.Now().Add(time.Hour).Unix())
			return
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.requests++
		body, _ := io.ReadAll(r.Body)
		name, sum := strings.TrimPrefix(r.URL.Path, "/store/"), md5.Sum(body)
		found := slices.IndexFunc(f.versions, func(v version) bool {
			return v.name == name && (!query.Has("versionId") || v.id == query.Get("versionId"))
		})
		until, _ := time.Parse(time.RFC3339, r.Header.Get("X-Amz-Object-Lock-Retain-Until-Date"))
		locked := r.Header.Get("X-Amz-Object-Lock-Mode") == "COMPLIANCE" && time.Until(until) > 47*time.Hour && r.Header.Get("Content-Md5") == base64.StdEncoding.EncodeToString(sum[:])
		switch {
		case f.status != 0 && r.URL.Path != "/store":
			w.WriteHeader(f.status)
		case s3 && !signedForS3(r, body), !s3 && (r.Header.Get("Authorization") != "Bearer for-storage.azure.com" || r.Header.Get("X-Ms-Version") < "2017-11-09"):
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodGet && r.URL.Path == "/store":
			f.list(w, query, s3)
		case r.Method == http.MethodGet && found >= 0:
			_, _ = io.WriteString(w, f.versions[found].content)
		case r.Method == http.MethodGet:
			w.WriteHeader(http.StatusNotFound)
		case r.Method != http.MethodPut || r.Header.Get("If-None-Match") != "*" || s3 && !locked || !s3 && r.Header.Get("X-Ms-Blob-Type") != "BlockBlob":
			t.Errorf("%s %s with %v is not a locked create", r.Method, r.URL, r.Header)
		case found >= 0:
			w.WriteHeader(map[bool]int{true: http.StatusPreconditionFailed, false: http.StatusConflict}[s3])
		default:
			if f.add(name, string(body)); f.loseReply {
				panic(http.ErrAbortHandler)
			}
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("IDENTITY_ENDPOINT", server.URL+"/token")
	t.Setenv("IDENTITY_HEADER", "secret")
	return f, New(config.AnchorSpec{
		Type: kind, URL: server.URL + "/store", Region: "eu-west-1", Retain: op.Duration(48 * time.Hour),
		AccessKeyID: op.Secret{Env: "ID"}, SecretAccessKey: op.Secret{Env: "SECRET"}, SessionToken: op.Secret{Env: "TOKEN"},
	}, reveal)
}

func (f *fake) list(w io.Writer, query url.Values, s3 bool) {
	page := slices.DeleteFunc(slices.Clone(f.versions), func(v version) bool { return !strings.HasPrefix(v.name, query.Get("prefix")) })
	page = page[1+slices.IndexFunc(page, func(v version) bool {
		return v.id == query.Get("marker") || v.id == query.Get("version-id-marker") && v.name == query.Get("key-marker")
	}):]
	most, _ := strconv.Atoi(query.Get("max-keys") + query.Get("maxresults"))
	var last version
	if len(page) > most {
		page, last = page[:most], page[most-1]
	}
	var items strings.Builder
	for _, v := range page {
		if s3 {
			fmt.Fprintf(&items, "<Version><Key>%s</Key><VersionId>%s</VersionId></Version>", url.QueryEscape(v.name), v.id)
		} else {
			fmt.Fprintf(&items, "<Blob><Name>%s</Name><Properties/></Blob>", html.EscapeString(v.name))
		}
	}
	if s3 && query.Has("versions") && query.Get("encoding-type") == "url" {
		fmt.Fprintf(w, `<ListVersionsResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/"><IsTruncated>%t</IsTruncated><NextKeyMarker>%s</NextKeyMarker>`+
			`<NextVersionIdMarker>%s</NextVersionIdMarker>%s</ListVersionsResult>`, last.id != "", url.QueryEscape(last.name), last.id, &items)
	} else if query.Get("restype") == "container" && query.Get("comp") == "list" {
		fmt.Fprintf(w, "\ufeff"+`<?xml version="1.0" encoding="utf-8"?><EnumerationResults><Blobs>%s</Blobs><NextMarker>%s</NextMarker></EnumerationResults>`, &items, last.id)
	}
}
