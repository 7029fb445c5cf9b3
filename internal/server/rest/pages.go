package rest

import (
	"iter"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/server/door"
)

// pageBytes ends a page before its limit does, since an agent can make each item megabytes.
const pageBytes = 8 << 20

// replyPage answers with as many items as fit, at least one. If it leaves any out it says "more".
func replyPage[T any](x *exchange, name string, items iter.Seq2[T, error]) error {
	list, page := []byte{'['}, map[string]jsontext.Value{}
	for item, err := range items {
		if err != nil {
			return err
		}
		if len(list) >= pageBytes {
			page["more"] = jsontext.Value("true")
			break
		}
		if len(list) > 1 {
			list = append(list, ',')
		}
		list = append(list, door.Encode(item)...)
	}
	page[name] = append(list, ']')
	return x.reply(http.StatusOK, page)
}
