package main

import (
	"context"
	"fmt"
	"net/http"
)

func address(contact string) string { return "person-" + contact + "@acme.example" }

// readMuch leaves a task that has read many contacts, each with an address in a trusted field.
func readMuch(ctx context.Context, r *rig) (err error) {
	if r.reader, err = r.newDesk(ctx, variant{Traced: true}); err != nil {
		return err
	}
	return r.reader.readContacts(ctx, r.size.reads)
}

func (d *desk) readContacts(ctx context.Context, count int) error {
	return d.sendAll(ctx, http.StatusOK, count, func(i int) exchange {
		return d.call("contact", fmt.Sprintf(`{"id":%d}`, i), address(fmt.Sprint(i)))
	})
}

// traceUnlessDone also has the gate go through those reads once.
func traceUnlessDone(ctx context.Context, r *rig) (err error) {
	if r.reader == nil {
		if err = readMuch(ctx, r); err == nil {
			_, err = firstTrace(ctx, r)
		}
	}
	return err
}

// lookUp makes calls with the address of a contact that the task has read, after a prefix.
func (d *desk) lookUp(ctx context.Context, count int, tool, prefix string, status int, want string) (timing, error) {
	calls := make([]exchange, count)
	for i := range calls {
		contact := d.next() * 7919 % d.size.reads // from all over the task's reads
		calls[i] = d.call(tool, fmt.Sprintf(`{"id":%d,"to":%q}`, contact, prefix+address(fmt.Sprint(contact))), want)
	}
	return d.timeCalls(ctx, status, calls...)
}

func firstTrace(ctx context.Context, r *rig) (timing, error) {
	return r.reader.lookUp(ctx, 1, "look_up_trusted", "", http.StatusOK, `"state":"succeeded"`)
}

func notAsking(ctx context.Context, r *rig) (timing, error) {
	return r.reader.lookUp(ctx, r.size.calls, "look_up", "", http.StatusOK, `"state":"succeeded"`)
}

func askingOfTrusted(ctx context.Context, r *rig) (timing, error) {
	return r.reader.lookUp(ctx, r.size.calls, "look_up_trusted", "", http.StatusOK, `"state":"succeeded"`)
}

// askingOfUnknown is the worst case, since all that the task has read is searched in vain.
func askingOfUnknown(ctx context.Context, r *rig) (timing, error) {
	return r.reader.lookUp(ctx, r.size.calls, "look_up_trusted", fmt.Sprint("other", r.next(), "-"), http.StatusForbidden, `"code":"rule"`)
}
