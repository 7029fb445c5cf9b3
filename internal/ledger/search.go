package ledger

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Payee is who was to be paid: an account or a name, each with the hashes that outlast erasure.
type Payee struct {
	IBAN    string
	Account action.Hash

	Name      string
	Suppliers []action.Hash
}

// named reports whether an action pays someone with this name, and does not merely have it in its invoice's number.
func (p Payee) named(a *state.Action) bool {
	if p.Name == "" || slices.Contains(p.Suppliers, a.Proposed.Supplier) {
		return true
	}
	request, err := a.Request()
	has := func(name string) bool { return strings.Contains(op.FoldName(name), op.FoldName(p.Name)) }
	return err == nil && request.Payment != nil && (has(request.Payment.Name) || has(request.Payment.Supplier))
}

// A candidate is an action that the columns could not rule out.
type candidate struct {
	index             int64
	later             []int64
	byPerson, toPayee bool
}

// sift finds actions by person or payee. No column has those, since each would cost every call, and few actions
// are signed or pay: so it reads the facts of those few, without decoding them, a batch at a time.
func (r Reader) sift(ctx context.Context, f Filter) (found []*state.Action, err error) {
	const most = 1000
	want := f.Limit
	for f.Limit = min(max(want, 16), most); ; f.Limit = min(2*f.Limit, most) {
		batch, err := r.candidates(ctx, f)
		if err == nil && f.Person != "" {
			err = r.noteSigner(ctx, batch, f.Person)
		}
		if err != nil {
			return nil, err
		}
		var matches []int64
		for _, c := range batch {
			if c.byPerson && c.toPayee {
				matches = append(matches, c.index)
			}
		}
		for some := range slices.Chunk(matches, atOnce) {
			actions, err := r.ActionsAt(ctx, some)
			if err != nil {
				return nil, err
			}
			if !f.OldestFirst {
				slices.Reverse(actions)
			}
			if found = append(found, slices.DeleteFunc(actions, func(a *state.Action) bool { return !f.Payee.named(a) })...); want > 0 && len(found) >= want {
				return found[:want], nil
			}
		}
		if len(batch) < f.Limit {
			return found, nil
		}
		if last := batch[len(batch)-1].index; f.OldestFirst {
			f.After, f.From = action.ID{}, last+1
		} else {
			f.Before, f.Until = action.ID{}, last
		}
	}
}

func (r Reader) candidates(ctx context.Context, f Filter) (batch []candidate, err error) {
	tables, where, args := f.page()
	if f.Payee.IBAN != "" {
		// A payment's search text has its account, unless it has been erased or is so long that it may have been cut.
		args = append(args, "%"+op.FoldName(f.Payee.IBAN)+"%")
		where = fmt.Sprintf(`(a.search LIKE $%d OR length(a.search) NOT BETWEEN 1 AND 120) AND %s`, len(args), where)
	}
	args = append(args, asText(f.Person))
	var index int64
	var later, facts []byte
	var search string
	var started bool
	by, account, spelt := []byte(`"by":{"name":"`+f.Person+`"`), []byte(`"payee":"`+f.Payee.Account.String()), op.FoldName(f.Payee.IBAN)
	err = r.each(ctx, `SELECT a.idx, a.later, coalesce(a.search, ''), e.facts, EXISTS (SELECT 1 FROM tasks t WHERE t.idx = a.task AND t.starter = $`+strconv.Itoa(len(args))+`)
		FROM `+tables+` CROSS JOIN entries e WHERE e.idx = a.idx AND `+where, args, []any{&index, &later, &search, &facts, &started}, func() error {
		c := candidate{
			index: index, later: indexesIn(later), byPerson: f.Person == "" || started || bytes.Contains(facts, by),
			toPayee: strings.Contains(search, spelt) || bytes.Contains(facts, account),
		}
		batch = append(batch, c)
		return nil
	})
	return batch, err
}

// noteSigner marks the candidates that a person has signed, for or against.
func (r Reader) noteSigner(ctx context.Context, batch []candidate, person string) error {
	var later []int64
	for _, c := range batch {
		if !c.byPerson && c.toPayee {
			later = append(later, c.later...)
		}
	}
	var index int64
	signed, prefix := map[int64]bool{}, []byte(`{"signed":{"person":"`+person+`"`)
	query := fmt.Sprintf(`SELECT idx FROM entries WHERE idx%s AND substr(facts, 1, $%d) = $%d`, amongIndexes, atOnce+1, atOnce+2)
	slices.Sort(later)
	for some := range slices.Chunk(slices.Compact(later), atOnce) {
		err := r.each(ctx, query, append(padded(some), len(prefix), prefix), []any{&index}, func() error {
			signed[index] = true
			return nil
		})
		if err != nil {
			return err
		}
	}
	for i, c := range batch {
		batch[i].byPerson = c.byPerson || slices.ContainsFunc(c.later, func(index int64) bool { return signed[index] })
	}
	return nil
}

// asText makes what someone typed fit for either database.
func asText(typed string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(typed, "\x00", " "), " ")
}
