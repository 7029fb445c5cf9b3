package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/countersign-gate/countersign/client"
)

// holdings are what a gate has gathered.
type holdings struct {
	tools, payees, tasks int
	// window is how many actions one limit counts.
	window int64
	// runs of runLines payments are settled, and held more payments wait.
	runs, runLines, held int
	// reads is how many one task has made, and resultKiB the size of a document.
	reads, resultKiB int
}

var defaultEstates = [2]holdings{
	{tools: 10, payees: 100, tasks: 10, window: 100, runs: 2, runLines: 10, held: 10, reads: 10, resultKiB: 1},
	{tools: 1000, payees: 100_000, tasks: 10_000, window: 1_000_000, runs: 50, runLines: 200, held: 10_000, reads: 10_000, resultKiB: 1024},
}

func (h holdings) String() string {
	return english.Sprintf("%d tools, %d list entries, %d tasks, %d actions in one limit's window, %d settled runs of %d payments, %d held payments, a task with %d reads, and documents of %d KiB",
		h.tools, h.payees, h.tasks, h.window, h.runs, h.runLines, h.held, h.reads, h.resultKiB)
}

// An estate is a gate that has been in use.
type estate struct {
	*rig
	has         holdings
	browser     *session
	personToken string
	// filledTo is the size of the log before any feature is used.
	filledTo int64
	// reader has made the reads, and then proposed the payment that is waiting.
	reader              *desk
	readerTask, waiting string
	// paid is the first payment of the oldest run, and invoice its number.
	paid, invoice, run string
}

const denials = 20

func (r *rig) newEstate(ctx context.Context, has holdings) (e *estate, err error) {
	sized := &rig{options: r.options, progress: r.progress, dir: r.dir, said: r.said, binary: r.binary, upstream: r.upstream}
	r.cleanups = append(r.cleanups, sized.close)
	sized.size.tools, sized.size.tasks, sized.size.runLines = has.tools/2, min(has.tasks, r.size.tasks), has.runLines
	e = &estate{has: has}
	if e.rig, err = sized.another(ctx, variant{Desk: true, Remote: true, OneWindow: true}); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{e.addPayeesAndTasks, e.payRuns, e.decide, e.holdAndDeny, e.trustAndRead} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	person, err := e.controller.Session(ctx)
	if err != nil {
		return nil, err
	}
	e.personToken = person.Token
	e.filledTo, err = e.logSize(ctx)
	return e, err
}

func (e *estate) addPayeesAndTasks(ctx context.Context) (err error) {
	if e.browser, err = e.signIn(ctx); err != nil {
		return err
	}
	if _, err := e.importPayees(ctx, e.has.payees); err != nil {
		return err
	}
	return errors.Join(e.startTasks(ctx), inParallel(e.has.tasks-e.size.tasks, func(int) error {
		_, err := e.controller.StartTask(ctx, client.TaskRequest{Role: "agent"})
		return err
	}))
}

func (e *estate) payRuns(ctx context.Context) error {
	for range e.has.runs {
		if _, err := signRun(ctx, e.rig); err != nil {
			return err
		}
	}
	if err := e.writeStatement(0); err != nil {
		return err
	}
	if _, err := e.command(ctx, "statement", "import", "statement.xml"); err != nil {
		return err
	}
	paid, err := e.controller.Payments(ctx, client.PaymentFilter{})
	if want := e.has.runs * e.has.runLines; err != nil || len(paid) != want {
		return errors.Join(err, fmt.Errorf("%d payments are settled; want %d", len(paid), want))
	}
	e.paid, e.invoice, e.run = paid[0].Action, paid[0].Invoice, paid[0].Run
	return nil
}

func (e *estate) decide(ctx context.Context) error {
	size, err := e.logSize(ctx)
	if err == nil {
		_, err = e.lengthen(ctx, size+e.has.window)
	}
	return err
}

func (e *estate) holdAndDeny(ctx context.Context) error {
	return errors.Join(
		e.sendAll(ctx, http.StatusForbidden, denials, func(int) exchange { return deniedCall(e.rig, e.next()) }),
		e.sendAll(ctx, http.StatusAccepted, e.has.held-1, func(int) exchange { return heldPayment(e.rig, e.next()) }),
	)
}

// trustAndRead comes last, since with a trusted field every write is traced, and filling would take longer.
func (e *estate) trustAndRead(ctx context.Context) error {
	e.Traced = true
	if err := e.writeConfig(); err != nil {
		return err
	}
	if _, err := e.apply(ctx, configFile); err != nil {
		return err
	}
	grant, err := e.controller.StartTask(ctx, client.TaskRequest{Role: "clerk"})
	if err != nil {
		return err
	}
	e.reader, e.readerTask = &desk{e.rig, grant.Token}, grant.ID
	if err := e.reader.readContacts(ctx, e.has.reads); err != nil {
		return err
	}
	agent, err := client.WithToken("http://"+e.gate.address, grant.Token)
	if err != nil {
		return err
	}
	waiting, err := e.hold(ctx, agent, "pay", []string{payment(e.next(), e.payees[0])})
	if err == nil {
		e.waiting = waiting[0].ID
	}
	return err
}
