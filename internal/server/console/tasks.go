package console

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

type taskRow struct {
	ID, Role, Starter, State, Instruction string
	Badge                                 badge
	Began, Ends                           time.Time
}

var taskTones = map[string]string{"running": good, "suspended": bad, "revoked": bad}

func (c console) newTaskRow(t *state.Task) taskRow {
	standing := c.gate.TaskState(t)
	return taskRow{t.Task.String(), t.Role, t.By.Name, standing, t.Instruction, badge{capitalised(standing), taskTones[standing]}, t.Began, c.gate.View().EndOf(t)}
}

type tasksPage struct {
	Roles   []roleChoice
	Form    taskForm
	Problem string
	Tasks   []taskRow
	Pages   pages
}

type roleChoice struct{ Name, TTL string }

type taskForm struct{ Role, TTL, Bindings, Instruction string }

func (c console) tasks(x *exchange) error { return c.showTasks(x, http.StatusOK, tasksPage{}) }

func (c console) showTasks(x *exchange, status int, p tasksPage) error {
	roles := c.gate.View().Config.Roles
	for _, name := range slices.Sorted(maps.Keys(roles)) {
		if slices.Contains(roles[name].Starters, x.who.Name) {
			p.Roles = append(p.Roles, roleChoice{name, span(op.Duration(roles[name].TTL))})
		}
	}
	after, err := x.after()
	if err != nil {
		return err
	}
	tasks, err := c.gate.TasksBefore(x.Context(), x.who, after, pageSize+1)
	if err != nil {
		return err
	}
	var last string
	if len(tasks) > pageSize {
		tasks, last = tasks[:pageSize], tasks[pageSize-1].Task.String()
	}
	for _, task := range tasks {
		p.Tasks = append(p.Tasks, c.newTaskRow(task))
	}
	p.Pages = x.pagesAfter(last)
	return x.show(status, "tasks", "Tasks", p)
}

func (f taskForm) start(caller entry.Caller) (state.Start, error) {
	start := state.Start{Caller: caller, Role: f.Role, Instruction: f.Instruction}
	if f.TTL != "" {
		var ttl op.Duration
		if err := ttl.UnmarshalText([]byte(f.TTL)); err != nil || ttl == 0 {
			return start, action.Because(action.InvalidArgument, "write how long the task lasts like 10m or 1h")
		}
		start.TTL = time.Duration(ttl)
	}
	for line := range strings.Lines(f.Bindings) {
		name, value, paired := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		if name == "" && !paired {
			continue
		}
		if _, repeated := start.Bindings[name]; !paired || repeated {
			return start, action.Because(action.InvalidArgument, "write each binding once, on a line of its own, like supplier=Northwind")
		}
		if start.Bindings == nil {
			start.Bindings = map[string]string{}
		}
		start.Bindings[name] = strings.TrimSpace(value)
	}
	return start, nil
}

func (c console) startTask(x *exchange) error {
	form, err := x.form()
	if err != nil {
		return err
	}
	field := func(name string) string { return strings.TrimSpace(strings.ReplaceAll(form.Get(name), "\r\n", "\n")) }
	f := taskForm{field("role"), field("ttl"), field("bindings"), field("instruction")}
	start, err := f.start(x.who.Caller)
	if err == nil {
		var task *state.Task
		var token gate.Token
		if task, token, err = c.gate.StartTask(start); err == nil {
			return c.showToken(x, task, token)
		}
	}
	return c.showTasks(x, http.StatusBadRequest, tasksPage{Form: f, Problem: err.Error()})
}

// A secretPage shows something that the gate does not keep.
type secretPage struct {
	Heading, Advice, Secret, Done string
	Expires                       time.Time
	Warnings                      []string
}

func (c console) showToken(x *exchange, task *state.Task, token gate.Token) error {
	p := secretPage{
		Heading: "The task’s token", Secret: token.Value, Expires: token.Expires, Done: "/tasks/" + task.Task.String(),
		Advice: "Give it to the agent as COUNTERSIGN_TOKEN. It opens the tools of the role " + task.Role + ", and can sign nothing.",
	}
	for _, name := range c.gate.View().IdleBindings(task) {
		p.Warnings = append(p.Warnings, "No tool of this role has an argument “"+name+"”, so that binding stops no call.")
	}
	return x.page("secret", p.Heading, p)
}

type taskPage struct {
	taskRow
	Parent                       string
	Bindings                     map[string]string
	Running, MayRenew, MayRevoke bool
	Did, Read                    []actionRow
	Erased                       bool
	Pages                        pages
}

func (c console) task(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	task, err := c.gate.TaskOf(x.Context(), entry.Caller{Task: id})
	if err != nil {
		return err
	}
	if task == nil {
		return action.Because(action.NotFound, "there is no task %s", id)
	}
	p := taskPage{taskRow: c.newTaskRow(task), Bindings: task.Bindings, MayRevoke: !task.Revoked && !c.reads(x)}
	started, err := c.gate.EntryAt(x.Context(), x.who, task.Task.Index())
	if err != nil {
		return err
	}
	p.Erased = started.Erased
	p.Running = p.State == "running"
	p.MayRenew = p.Running && p.Starter == x.who.Name
	if !task.Parent.IsZero() {
		p.Parent = task.Parent.String()
	}
	l, err := c.listing(x, ledger.Filter{Task: id})
	if err != nil {
		return err
	}
	for _, row := range l.Rows {
		if row.Effect == action.Read && row.State == action.Succeeded {
			p.Read = append(p.Read, row)
		} else {
			p.Did = append(p.Did, row)
		}
	}
	p.Pages = l.Pages
	return x.page("task", "Task", p)
}

func (c console) renewTask(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	task, token, err := c.gate.RenewTask(x.who.Caller, id)
	if err != nil {
		return err
	}
	return c.showToken(x, task, token)
}

func (c console) revokeTask(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	if _, err := c.gate.RevokeTask(x.who.Caller, id); err != nil {
		return err
	}
	return x.redirect("/tasks/" + id.String())
}
