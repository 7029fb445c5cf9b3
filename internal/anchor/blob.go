package anchor

import (
	"context"
	"encoding/xml"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/countersign-gate/countersign/internal/azureid"
	"github.com/countersign-gate/countersign/internal/config"
)

// A container is in Azure Blob Storage. Its retention policy is what makes its blobs immutable.
type container struct{ remote }

func newContainer(spec config.AnchorSpec) container {
	identity, missing := azureid.FromEnvironment(spec.ClientID)
	return container{remote{spec.URL, func(request *http.Request, _ []byte) error {
		if missing != nil {
			return missing
		}
		token, err := identity.Token(request.Context(), "https://storage.azure.com")
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("X-Ms-Version", "2023-11-03")
		request.Header.Set("X-Ms-Date", time.Now().UTC().Format(http.TimeFormat))
		return err
	}}}
}

func (c container) create(ctx context.Context, name string, content []byte) error {
	return c.put(ctx, name, http.Header{"X-Ms-Blob-Type": {"BlockBlob"}}, content)
}

type blobsPage struct {
	XMLName    xml.Name `xml:"EnumerationResults"`
	Names      []string `xml:"Blobs>Blob>Name"`
	NextMarker string
}

func (c container) list(ctx context.Context, prefix string) iter.Seq2[file, error] {
	query := url.Values{"restype": {"container"}, "comp": {"list"}, "prefix": {prefix}, "maxresults": {pageSize}}
	return pages(ctx, c.remote, query, func(page *blobsPage) (files []file, next url.Values) {
		for _, name := range page.Names {
			files = append(files, file{name: name})
		}
		if page.NextMarker != "" {
			next = url.Values{"marker": {page.NextMarker}}
		}
		return files, next
	})
}

func (c container) read(ctx context.Context, f file) ([]byte, error) { return c.get(ctx, f.name, nil) }
