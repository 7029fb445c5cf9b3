package anchor

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/wire"
)

// Timeout is how long a caller should give an anchor.
const Timeout = 10 * time.Second

// pageSize is small because the first name is nearly always the one that is wanted.
const pageSize = "100"

var storeWire = wire.New(64 << 10)

// A remote is what S3 and Azure's blobs have in common.
type remote struct {
	url       string
	authorize func(request *http.Request, body []byte) error
}

// A refusal is a reply other than success.
type refusal struct {
	status int
	code   string
}

func (r *refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("it answered %d %s", r.status, r.code))
}

var errorCode = regexp.MustCompile(`<Code>(\w{1,64})</Code>`)

func (r remote) do(ctx context.Context, method, name string, query url.Values, header http.Header, body []byte) ([]byte, error) {
	address := r.url
	if name != "" {
		address += "/" + name
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	if header != nil {
		request.Header = header
	}
	if err := r.authorize(request, body); err != nil {
		return nil, err
	}
	response, _, err := storeWire.Send(request, false) //nolint:bodyclose // wire.Read closes it
	if err != nil {
		return nil, errors.New(wire.Cause(ctx, err, Timeout))
	}
	content, err := wire.Read(ctx, response.Body, 1<<20)
	switch {
	case response.StatusCode/100 != 2:
		refused := &refusal{status: response.StatusCode}
		if code := errorCode.FindSubmatch(content); code != nil {
			refused.code = string(code[1])
		}
		return nil, refused
	case err != nil && !errors.Is(err, wire.ErrTooLarge):
		return nil, errors.New(wire.Cause(ctx, err, Timeout))
	}
	return content, err
}

func (r remote) put(ctx context.Context, name string, header http.Header, content []byte) error {
	header.Set("If-None-Match", "*")
	header.Set("Content-Type", "text/plain; charset=utf-8")
	_, err := r.do(ctx, http.MethodPut, name, nil, header, content)
	return err
}

var ownName = regexp.MustCompile(`^[0-9a-f/]+-[0-9A-Z-]+\.checkpoint$`)

func (r remote) get(ctx context.Context, name string, query url.Values) ([]byte, error) {
	if !ownName.MatchString(name) { // it goes into a URL
		return nil, nil
	}
	content, err := r.do(ctx, http.MethodGet, name, query, nil, nil)
	// These are said of one file: it is encrypted, archived or gone. Anything else may pass.
	if refused, ok := errors.AsType[*refusal](err); ok && (refused.status == 400 || refused.status == 403 || refused.status == 404 || refused.status == 409) {
		return nil, fmt.Errorf("%s: %w: %w", name, errRefused, err)
	}
	if errors.Is(err, wire.ErrTooLarge) || len(content) > maxCheckpoint {
		return nil, nil
	}
	return content, err
}

// pages lists files. Each page is decoded as a P, which gives its files and the query for the next page, if there is one.
func pages[P any](ctx context.Context, r remote, query url.Values, open func(*P) (files []file, next url.Values)) iter.Seq2[file, error] {
	return func(yield func(file, error) bool) {
		for {
			var page P
			content, err := r.do(ctx, http.MethodGet, "", query, nil, nil)
			if err == nil && xml.Unmarshal(content, &page) != nil {
				err = errors.New("its answer is not a list of files; check the url")
			}
			if err != nil {
				yield(file{}, err)
				return
			}
			files, next := open(&page)
			for _, f := range files {
				if !yield(f, nil) {
					return
				}
			}
			if next == nil {
				return
			}
			for key, value := range next {
				query[key] = value
			}
		}
	}
}
