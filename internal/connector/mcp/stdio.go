package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/credentials"
	"github.com/countersign-gate/countersign/internal/op"
)

// A program is how to start a child.
type program struct {
	command, env []string
	dir          string
	redactor     credentials.Redactor
	log          *slog.Logger // or nil
}

func (s *Settings) program(log *slog.Logger) (p *program, err error) {
	p = &program{command: s.Command, dir: s.Dir, log: log, env: []string{}} // with a nil env it would get all of the gate's
	for _, name := range s.PassEnv {
		if value, set := os.LookupEnv(name); set {
			p.env = append(p.env, name+"="+value)
		}
	}
	for name, given := range s.Env {
		var value string
		var secret op.Secret
		if json.Unmarshal(given, &value) != nil && json.Unmarshal(given, &secret) == nil {
			var failure error
			value, failure = connector.Reveal(secret)
			err = errors.Join(err, failure)
			p.hide(name, value)
		}
		p.env = append(p.env, name+"="+value)
	}
	return p, err
}

func (p *program) hide(name, value string) {
	// To take a setting such as DEBUG=1 out of every answer would only spoil them.
	if len(value) >= 8 || LooksSecret(name, value) {
		p.redactor.Add(value)
	}
	for line := range strings.Lines(value) { // stderr is read line by line
		if line = strings.TrimSpace(line); line != value && len(line) >= 32 {
			p.redactor.Add(line)
		}
	}
}

// A child is one run of a program.
type child struct {
	*program
	process *os.Process
	hear    listener
	stdin   *os.File
	writing chan struct{} // has one place
	waiting sync.Map      // a chan *message for the id of each request
	// exited is closed when the process has ended, and silent when all that it wrote has been read.
	exited, silent chan struct{}
	status         error
	lastWords      []string
}

func (p *program) start(hear listener) (link, error) {
	c := &child{program: p, hear: hear, writing: make(chan struct{}, 1), exited: make(chan struct{}), silent: make(chan struct{})}
	cmd := exec.Command(p.command[0], p.command[1:]...)
	stdout, out := io.Pipe()
	stderr, errs := io.Pipe()
	// WaitDelay is for a grandchild that holds the pipes open.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = p.dir, p.env, out, errs, tiedToTheGate(), 2*time.Second
	in, stdin, err := os.Pipe() // unlike exec's own, it takes a deadline
	if err != nil {
		return nil, err
	}
	defer in.Close()
	cmd.Stdin, c.stdin = in, stdin
	started := make(chan error)
	go func() {
		// Linux ties a child to the thread that started it, so that thread must outlive it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			c.status = cmd.Wait()
			kill(cmd.Process) // whatever it started
		}
		_ = errors.Join(out.Close(), errs.Close(), stdin.Close())
		close(c.exited)
	}()
	if err := <-started; err != nil {
		return nil, &fault{unsent, "its program could not be started", fmt.Sprintf("%v; check the connector's command and dir", err)}
	}
	c.process = cmd.Process
	go func() {
		var reading sync.WaitGroup
		reading.Go(func() { c.keepLog(stderr) })
		eachLine(stdout, maxMessageBytes, c.take)
		reading.Wait()
		<-c.exited
		close(c.silent)
	}()
	return c, nil
}

// eachLine passes on each line. Of one that is over the limit it passes only the two ends.
func eachLine(from io.Reader, limit int, take func(line, end []byte)) {
	const kept = 128
	reader := bufio.NewReaderSize(from, 64<<10)
	var line, end []byte
	for {
		part, more, err := reader.ReadLine()
		if err != nil {
			return
		}
		if line = append(line, part...); len(line) > limit {
			end = append(end, line[max(kept, len(line)-kept):]...)
			line = line[:kept]
		} else if end != nil {
			end, line = append(end, part...), line[:kept]
		}
		if end = end[max(0, len(end)-kept):]; !more {
			take(line, end)
			line, end = nil, nil
		}
	}
}

// Servers write an answer's id either first or last.
var (
	idFirst = regexp.MustCompile(`^\s*\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"id":\s*(\d+),\s*(?:"jsonrpc":\s*"2\.0",\s*)?"(?:result|error)"`)
	idLast  = regexp.MustCompile(`"id":\s*(\d+)(?:,\s*"jsonrpc":\s*"2\.0")?\s*\}\s*$`)
)

// take handles a line of output. What is not a message, such as a banner, is passed over.
func (c *child) take(line, end []byte) {
	var id []byte
	var m *message
	if end != nil {
		if found := slices.Concat(idFirst.FindSubmatch(line), idLast.FindSubmatch(end)); len(found) > 0 {
			id = found[1]
		}
	} else if m = parseMessage(line); m == nil {
		return
	} else if id = m.ID; m.Method != "" {
		if reply := c.hear(m); reply != nil {
			ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
			defer cancel()
			_ = c.write(ctx, reply) // a child that does not read gets no reply
		}
		return
	}
	if answer, waited := c.waiting.LoadAndDelete(string(id)); waited {
		answer.(chan *message) <- m
	}
}

// keepLog logs what the child says, up to a limit each minute, and keeps its last words.
func (c *child) keepLog(stderr io.Reader) {
	const linesAMinute, kept = 100, 15
	var since time.Time
	var logged int
	eachLine(stderr, 64<<10, func(line, end []byte) {
		words := "(a line too long to show)" // a secret could be cut in two
		if end == nil {
			words = op.Abbreviate(strings.TrimSpace(c.redactor.Text(string(line))), 500)
		}
		if words == "" {
			return
		}
		c.lastWords = append(c.lastWords[max(0, len(c.lastWords)-kept+1):], words)
		if time.Since(since) > time.Minute {
			since, logged = time.Now(), 0
		}
		if logged++; logged <= linesAMinute && c.log != nil {
			// Only when asked for, since a server may print its arguments.
			c.log.Debug("an MCP server says", "program", c.command[0], "line", words)
		}
	})
}

// write fails only if the line's end was not written. After a part of a line the child is of no more use.
func (c *child) write(ctx context.Context, m *message) error {
	select {
	case c.writing <- struct{}{}:
		defer func() { <-c.writing }()
	case <-ctx.Done():
		return faultf(unsent, "its program is not reading")
	}
	deadline, _ := ctx.Deadline()
	_ = c.stdin.SetWriteDeadline(deadline) // a closed pipe fails below
	line := append(m.encode(), '\n')
	n, err := c.stdin.Write(line)
	if err == nil {
		return nil
	}
	if n > 0 {
		c.stop()
	}
	if n == len(line)-1 { // a child may take a last line that has no end
		return faultf(broken, "its program stopped reading")
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return faultf(unsent, "its program is not reading")
	}
	return errGone
}

var errGone = errors.New("the child has closed its input")

func (c *child) exchange(ctx context.Context, r *request) (*message, error) {
	answer := make(chan *message, 1)
	if r.ID != nil {
		c.waiting.Store(string(r.ID), answer)
		defer c.waiting.Delete(string(r.ID))
	}
	switch err := c.write(ctx, &r.message); {
	case errors.Is(err, errGone):
		c.close()
		return nil, c.ended(unsent)
	case err != nil || r.ID == nil:
		return nil, err
	}
	var m *message
	select {
	case m = <-answer:
	case <-ctx.Done():
		return nil, errLate
	case <-c.silent:
		if len(answer) == 0 {
			return nil, c.ended(broken)
		}
		m = <-answer
	}
	if m == nil {
		return nil, errTooLarge
	}
	return m, nil
}

// ended says how the child ended, which it has.
func (c *child) ended(reach reach) error {
	<-c.silent
	details := "it exited"
	if c.status != nil {
		details = c.status.Error()
	}
	if c.lastWords != nil {
		details += fmt.Sprintf(", after saying %q", strings.Join(c.lastWords, " / "))
	}
	return &fault{reach, "its program ended", details}
}

func (c *child) listen(ctx context.Context, r *request) bool {
	if r != nil && r.version == stateless {
		_, _ = c.exchange(ctx, r) // the news goes to the listener
	}
	select {
	case <-c.silent:
	case <-ctx.Done():
	}
	return true
}

func (c *child) stop() {
	select {
	case <-c.exited:
	default:
		kill(c.process)
	}
}

// close gives the child a moment to leave by itself.
func (c *child) close() {
	_ = c.stdin.Close()
	select {
	case <-c.exited:
	case <-time.After(2 * time.Second):
		c.stop()
		<-c.exited
	}
}
