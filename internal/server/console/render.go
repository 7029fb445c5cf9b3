package console

import (
	"bytes"
	"html/template"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
)

// templates are parsed when the first page is asked for, so that a command that shows none does not pay for them.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(templateFuncs).ParseFS(files, "templates/*.html"))
	entries, err := files.ReadDir("templates/pages")
	if err != nil {
		panic(err)
	}
	pages := map[string]*template.Template{}
	for _, file := range entries {
		page := template.Must(template.Must(shared.Clone()).ParseFS(files, path.Join("templates/pages", file.Name())))
		pages[strings.TrimSuffix(file.Name(), ".html")] = page
	}
	return pages
})

// show renders a whole page before it sends any of it, so that nobody decides on half of one.
func (x *exchange) show(status int, name, title string, content any) (err error) {
	page := struct {
		Title   string
		Frame   *frame
		Content any
	}{Title: title, Content: content}
	if x.frame != nil {
		if page.Frame, err = x.frame(); err != nil {
			return err
		}
	}
	var body bytes.Buffer
	if err := templates()[name].ExecuteTemplate(&body, "layout", page); err != nil {
		return err
	}
	x.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	x.w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	x.w.WriteHeader(status)
	_, _ = x.w.Write(body.Bytes()) // a browser that has hung up can ask again
	return nil
}

func (x *exchange) page(name, title string, content any) error {
	return x.show(http.StatusOK, name, title, content)
}
