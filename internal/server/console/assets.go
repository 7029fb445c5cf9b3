package console

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
)

//go:embed assets templates
var files embed.FS

const assetPattern = "GET /assets/{name}"

type asset struct {
	contentType string
	content     []byte
	version     string
}

var assets = map[string]asset{
	"console.css": bundle("text/css; charset=utf-8", "base.css", "controls.css", "content.css", "payments.css", "story.css"),
	"console.js":  bundle("text/javascript; charset=utf-8", "console.js"),
	"icon.svg":    bundle("image/svg+xml", "icon.svg"),
}

func bundle(contentType string, names ...string) asset {
	var content []byte
	for _, name := range names {
		part, err := files.ReadFile("assets/" + name)
		if err != nil {
			panic(err)
		}
		content = append(content, part...)
	}
	return asset{contentType, content, fmt.Sprintf("%.6x", sha256.Sum256(content))}
}

// assetPath changes with the content, so that a browser can keep an asset for good.
func assetPath(name string) string { return "/assets/" + name + "?v=" + assets[name].version }

func serveAsset(w http.ResponseWriter, r *http.Request) {
	a, known := assets[r.PathValue("name")]
	if !known {
		http.NotFound(w, r)
		return
	}
	setHeaders(w)
	w.Header().Set("Content-Type", a.contentType)
	if r.URL.Query().Get("v") == a.version {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	_, _ = w.Write(a.content) // a browser that has hung up can ask again
}
