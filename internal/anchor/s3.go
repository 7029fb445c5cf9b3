package anchor

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
)

type bucket struct {
	remote
	retain time.Duration
}

func newBucket(spec config.AnchorSpec, reveal func(op.Secret) (string, error)) bucket {
	return bucket{retain: time.Duration(spec.Retain), remote: remote{spec.URL, func(request *http.Request, body []byte) error {
		id, idErr := reveal(spec.AccessKeyID)
		secret, err := reveal(spec.SecretAccessKey)
		if err == nil && spec.SessionToken != (op.Secret{}) {
			var token string
			token, err = reveal(spec.SessionToken)
			request.Header.Set("X-Amz-Security-Token", token)
		}
		signV4(request, body, spec.Region, id, secret, time.Now())
		return errors.Join(idErr, err)
	}}}
}

// create asks for the lock each time, so a bucket without Object Lock refuses.
func (b bucket) create(ctx context.Context, name string, content []byte) error {
	sum := md5.Sum(content) // S3 demands a checksum with a lock
	return b.put(ctx, name, http.Header{
		"Content-Md5":                         {base64.StdEncoding.EncodeToString(sum[:])},
		"X-Amz-Object-Lock-Mode":              {"COMPLIANCE"},
		"X-Amz-Object-Lock-Retain-Until-Date": {time.Now().Add(b.retain).UTC().Format(time.RFC3339)},
	}, content)
}

type versionsPage struct {
	XMLName                            xml.Name `xml:"ListVersionsResult"`
	IsTruncated                        bool
	NextKeyMarker, NextVersionIdMarker string //nolint:revive // S3's names
	Version                            []struct {
		Key string
		ID  string `xml:"VersionId"`
	}
}

// list goes by versions. A lock keeps a version, and does not stop a newer one or a delete marker from covering it.
func (b bucket) list(ctx context.Context, prefix string) iter.Seq2[file, error] {
	// A name can hold characters that XML cannot, so names come escaped.
	query := url.Values{"versions": {""}, "prefix": {prefix}, "max-keys": {pageSize}, "encoding-type": {"url"}}
	return pages(ctx, b.remote, query, func(page *versionsPage) (files []file, next url.Values) {
		for _, version := range page.Version {
			name, _ := url.QueryUnescape(version.Key)
			files = append(files, file{name, version.ID})
		}
		if page.IsTruncated {
			marker, _ := url.QueryUnescape(page.NextKeyMarker)
			next = url.Values{"key-marker": {marker}, "version-id-marker": {page.NextVersionIdMarker}}
		}
		return files, next
	})
}

func (b bucket) read(ctx context.Context, f file) ([]byte, error) {
	return b.get(ctx, f.name, url.Values{"versionId": {f.version}})
}

// signV4 adds an AWS Signature Version 4 over every header. The query must be in canonical form already.
func signV4(request *http.Request, body []byte, region, id, secret string, now time.Time) {
	stamp, bodySum := now.UTC().Format("20060102T150405Z"), fmt.Sprintf("%x", sha256.Sum256(body))
	request.Header.Set("X-Amz-Date", stamp)
	request.Header.Set("X-Amz-Content-Sha256", bodySum)
	headers := map[string]string{"host": request.Host}
	for name := range request.Header {
		headers[strings.ToLower(name)] = request.Header.Get(name)
	}
	names := slices.Sorted(maps.Keys(headers))
	lines := []string{request.Method, cmp.Or(request.URL.EscapedPath(), "/"), request.URL.RawQuery}
	for _, name := range names {
		lines = append(lines, name+":"+headers[name])
	}
	canonical := strings.Join(append(lines, "", strings.Join(names, ";"), bodySum), "\n")
	scope := strings.Join([]string{stamp[:8], region, "s3", "aws4_request"}, "/")
	signature := []byte("AWS4" + secret)
	for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", stamp, scope, sha256.Sum256([]byte(canonical)))) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(part))
		signature = mac.Sum(nil)
	}
	request.Header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s,SignedHeaders=%s,Signature=%x", id, scope, strings.Join(names, ";"), signature))
}
