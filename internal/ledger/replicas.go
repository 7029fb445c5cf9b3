package ledger

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/state"
)

const (
	// followEvery is how often an idle replica looks for the others' commits. That also keeps its session alive.
	followEvery = 100 * time.Millisecond
	// rollCallEvery is how often it asks who else is there, and whether it may lead.
	rollCallEvery = 500 * time.Millisecond
	// grace lets a replica reconnect before its actions are taken from it.
	grace = 1500 * time.Millisecond
	// silence is how long a paused or cut-off replica keeps its session, and so its turn and its actions.
	silence = 10 * time.Second
)

// A sharedDatabase can have several writers, which take turns. A replica is present
// for exactly as long as its writer's session, so one that is taken for dead can commit nothing.
type sharedDatabase interface {
	// join makes a session's replica present.
	join(ctx context.Context, conn *sql.Conn, replica int64) error
	// since returns the head's seal and the changes after a number. With turn set it first waits
	// until nobody else writes, and keeps them out until the next commit, which may be empty.
	since(ctx context.Context, conn *sql.Conn, turn bool, number int64) (seal []byte, changes [][]byte, err error)
	// rollCall lists the replicas that are present, and takes the lead if nobody has it, or gives it up, as wanted.
	rollCall(ctx context.Context, conn *sql.Conn, leading, wanted bool) (present []int64, leads bool, err error)
	// migrating reports whether a step is still due, since a replica that started a moment earlier may have taken it.
	// If so it keeps everyone else away until the transaction ends, or fails because a gate is serving.
	migrating(ctx context.Context, tx *sql.Tx, step int) (due bool, err error)
}

// A crew is what one session knows of the replicas.
type crew struct {
	sharedDatabase
	self int64
	// changes is the number of the last change that the cache has been through.
	changes int64
	roll    *roll
	// missed has, for the holders that have been asked after, when each was first found absent.
	missed map[int64]time.Time
}

// A roll is the answer to one roll call.
type roll struct {
	others []int64
	leads  bool
	at     time.Time
}

// callRoll keeps the roll up to date.
func (l *Ledger) callRoll(s *session) error {
	c, at := s.crew, time.Now()
	if c == nil || at.Sub(c.roll.at) < rollCallEvery {
		return nil
	}
	present, leads, err := c.rollCall(context.Background(), s.conn, c.roll.leads, !l.options.Copy && !l.standsBack.Load())
	if err != nil {
		return err
	}
	c.roll = &roll{slices.DeleteFunc(present, func(id int64) bool { return id == c.self }), leads, at}
	maps.DeleteFunc(c.missed, func(id int64, _ time.Time) bool { return slices.Contains(c.roll.others, id) })
	l.roll.Store(c.roll)
	return nil
}

// Shared reports whether the database can have other replicas.
func (l *Ledger) Shared() bool {
	_, shared := l.database.(sharedDatabase)
	return shared
}

// ServerTime returns what a shared database's own clock says, or the zero time.
func (l *Ledger) ServerTime(ctx context.Context) (now time.Time, err error) {
	if l.Shared() {
		_, err = l.one(ctx, `SELECT now()`, nil, &now)
	}
	return now, err
}

// Others counts the other replicas.
func (l *Ledger) Others() int { return len(l.roll.Load().others) }

// Leads reports whether this replica is the one to do background work. One that has been paused does not, until it has asked again.
func (l *Ledger) Leads() bool {
	r := l.roll.Load()
	return !l.Shared() || r.leads && time.Since(r.at) < silence/2
}

// StandBack keeps this replica from leading, or lets it again.
func (l *Ledger) StandBack(back bool) { l.standsBack.Store(back) }

// Refresh brings the View up to whatever any replica has committed.
func (l *Ledger) Refresh() error {
	if !l.Shared() {
		return nil
	}
	return l.enqueue(l.urgent, nil, true)
}

// Unattended returns the approved and running actions that no other replica is seeing to.
func (l *Ledger) Unattended(ctx context.Context) ([]*state.Action, error) {
	return l.Actions(ctx, Filter{States: []action.State{action.Approved, action.Running}, NotHeldBy: l.roll.Load().others, OldestFirst: true})
}

// InCharge reports, within a command, whether a running action is this replica's to send and to finish.
func (l *Ledger) InCharge(id action.ID) bool {
	s := l.session
	return s.crew == nil || s.holders.get(s, id, s.holder) == s.crew.self
}

// TakeCharge makes it so, within a command, unless the action has ended or another replica may still be at work on it.
func (l *Ledger) TakeCharge(id action.ID) bool {
	s := l.session
	if a := s.Action(id); a == nil || a.State != action.Running {
		return false
	}
	if l.InCharge(id) {
		return true
	}
	if holder := s.holders.rows[id]; !s.crew.gone(holder) {
		return false
	}
	s.holders.put(id, s.crew.self)
	return true
}

func (c *crew) gone(replica int64) bool {
	if slices.Contains(c.roll.others, replica) {
		return false
	}
	if _, known := c.missed[replica]; !known {
		c.missed[replica] = time.Now()
	}
	return c.roll.at.Sub(c.missed[replica]) > grace
}

func (r Reader) holder(ctx context.Context, id action.ID) (replica int64, err error) {
	_, err = r.one(ctx, `SELECT holder FROM actions WHERE idx = $1`, []any{id.Index()}, &replica)
	return replica, err
}

var errNotAlone = errors.New("another gate is serving from this database; stop every replica first")

// checkAlone allows for a replica that has just stopped, whose session takes a moment to end.
func (l *Ledger) checkAlone() error {
	for began := time.Now(); l.Others() > 0; time.Sleep(followEvery) {
		if time.Since(began) > grace {
			return errNotAlone
		}
	}
	return nil
}
