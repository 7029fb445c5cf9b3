package gate

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/state"
)

// sourceOf reads the file that a payment names. Reading takes time, so it is done before the writer's turn.
func (g *Gate) sourceOf(call *state.Call) *state.SourceFile {
	tool, args := call.Args()
	if tool == nil || tool.Account == "" {
		return nil
	}
	named, _ := contract.Values(args, "source")
	if named == nil {
		return nil
	}
	ctx, view := context.Background(), g.View()
	who, err := g.Admit(ctx, call.Caller)
	if err != nil || !view.Permits(who, tool) || who.Run != nil && who.Run.Suspended {
		return &state.SourceFile{Fault: errors.New("it was not read; send the same request again")} // Propose will have a better reason
	}
	// An inbox that the caller can read is the one that it means.
	readable := map[string]bool{}
	for _, its := range g.Tools(who) {
		readable[its.Connector] = true
	}
	found := map[bool][]*state.SourceFile{}
	for _, name := range slices.Sorted(maps.Keys(view.Config.Connectors)) {
		if _, holds := view.Config.Connectors[name].(connector.HoldsInvoices); !holds {
			continue
		}
		c, err := g.named(name)
		if err != nil {
			return &state.SourceFile{Fault: errors.New("an inbox cannot be opened; the gate's process log has the cause")}
		}
		if file := c.(connector.Inbox).Source(ctx, named[0]); file != nil {
			found[readable[name]] = append(found[readable[name]], file)
		}
	}
	files := found[len(found[true]) > 0]
	if files == nil {
		return nil
	}
	if slices.ContainsFunc(files, func(file *state.SourceFile) bool { return file.SHA256 != files[0].SHA256 }) {
		return &state.SourceFile{Fault: errors.New("two inboxes have different files of this name; a person must rename one")}
	}
	return files[0]
}

// Document returns to a person the source that a payment named, as it was then.
func (g *Gate) Document(ctx context.Context, who state.Principal, a *state.Action) ([]byte, error) {
	source := a.Proposal().Payload.Source
	switch {
	case !who.Person:
		return nil, errPeopleOnly
	case source == nil:
		return nil, action.Because(action.NotFound, "action %s names no file that the gate has read", a.ID)
	}
	kept, err := g.entryAt(ctx, g.View().SourceKey(source.SHA256))
	if err == nil && kept != nil && kept.Erased {
		err = action.Because(action.Erased, "the file has been erased")
	} else if err == nil && (kept == nil || action.Sum(kept.Payload.Document) != source.SHA256) {
		err = action.Because(action.Changed, "the kept file is not the one that was read; someone has edited the database, so export the log and verify it")
	}
	if err != nil {
		return nil, err
	}
	return kept.Payload.Document, nil
}

// Page returns to a person a picture, in PNG, of one page of a payment's source. Pages count from 1.
func (g *Gate) Page(ctx context.Context, who state.Principal, a *state.Action, page int) ([]byte, error) {
	content, err := g.Document(ctx, who, a)
	if err != nil {
		return nil, err
	}
	if page < 1 || page > a.Proposal().Payload.Source.Pages {
		return nil, action.Because(action.NotFound, "the source has no page %d", page)
	}
	picture, err := g.options.Documents.Render(ctx, content, page)
	if err != nil {
		return nil, action.ReasonFor(err, action.Unavailable)
	}
	return picture, nil
}
