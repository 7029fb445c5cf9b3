package azure

import (
	"cmp"
	"context"
	"net/http"
)

const maxPages = 25

// A page is part of a list, as Graph or Resource Manager writes it.
type page[Item any] struct {
	Value     []Item `json:"value"`
	NextLink  string `json:"nextLink"`
	ODataLink string `json:"@odata.nextLink"`
}

// An identified item can be told from its repeat: a list that changes while it is paged gives some twice.
type identified interface{ identity() string }

// readPages hands each item to take until that has had enough. Trouble with the first
// page is an error; after it, the report keeps what it has and says what it lacks.
func readPages[Item identified](ctx context.Context, s *session, c call, into *report, take func(Item) bool) error {
	seen := map[string]bool{}
	for number := 1; c.url != ""; number++ {
		if number > maxPages {
			into.lacks("there are more pages than the %d that were read", maxPages)
			return nil
		}
		p, partial, err := readPage[Item](ctx, s, c)
		switch {
		case err != nil && number == 1:
			return err
		case err != nil:
			into.lacks("page %d is missing: %v", number, err)
			return nil
		case partial:
			into.lacks("%s says that its answer is partial", c.to.name)
		}
		for _, item := range p.Value {
			if !seen[item.identity()] && !take(item) {
				return nil
			}
			seen[item.identity()] = true
		}
		c.url = cmp.Or(p.NextLink, p.ODataLink)
	}
	return nil
}

func readPage[Item identified](ctx context.Context, s *session, c call) (p page[Item], partial bool, err error) {
	r, err := s.read(ctx, c)
	if err != nil {
		return p, false, err
	}
	if r.decode(&p) != nil || p.Value == nil {
		return p, false, r.unreadable()
	}
	for _, item := range p.Value {
		if item.identity() == "" {
			return p, false, r.unreadable()
		}
	}
	return p, r.status != http.StatusOK, nil
}
