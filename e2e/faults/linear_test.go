//go:build e2e

package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/countersign-gate/countersign/client"
)

const contenders, turns = 6, 12

// A move is a proposal, or a signature, refusal, withdrawal or read of the action that an earlier proposal made.
type move struct {
	verb string
	// slot is the proposal's number in its history.
	slot      int
	tool, key string
	cost      int64
	signer    int
}

// The results of moves, beside a denial's code. An action is gone once it has left or is about to, and ended if it never will.
const (
	held, gone, ended = "held", "gone", "ended"
	rejected          = "rejected"
	// maybe is a rejection that followed a try whose answer was lost. If the move could count, it may have.
	maybe = "maybe"
)

// A budget is the model: one task's use of one tool, as a gate that does one thing at a time would keep it.
type budget [contenders * turns]struct {
	phase, key string
	cost       int64
	signed     [2]bool
}

func (b budget) step(m move) (result string, next budget) {
	a := &b[m.slot]
	switch {
	case m.verb == "propose":
		used := m.cost
		for _, other := range b {
			if other.phase != held && other.phase != gone {
				continue
			} else if other.key == m.key {
				return "duplicate", b
			}
			used += other.cost
		}
		if used > terms[m.tool].cap {
			return "limit_exceeded", b
		}
		a.phase, a.key, a.cost = held, m.key, m.cost
	case m.verb == "read":
	case a.phase != held || m.verb == "sign" && a.signed[m.signer]:
		return rejected, b
	case m.verb == "sign":
		if a.signed[m.signer] = true; terms[m.tool].quorum == 1 || a.signed == [2]bool{true, true} {
			a.phase = gone
		}
	default:
		a.phase = ended
	}
	return a.phase, b
}

func linearize(history []porcupine.Operation) porcupine.CheckResult {
	return porcupine.CheckOperationsTimeout(porcupine.Model{
		Init: func() any { return budget{} },
		Step: func(state, input, output any) (bool, any) {
			result, next := state.(budget).step(input.(move))
			return output == result || output == maybe, next
		},
	}, history, patience)
}

func phaseOf(state string) string {
	switch state {
	case client.Held:
		return held
	case client.Refused, client.Cancelled, client.Denied:
		return ended
	}
	return gone
}

// contend has clients fight over one cap, a few business keys and each other's actions, and returns what they saw.
func (r *rig) contend(tool string, round uint64) (history []porcupine.Operation) {
	ctx, began := r.t.Context(), time.Now()
	by := r.startTask(ctx, "")
	var mu sync.Mutex
	var slots []int
	var ids [contenders * turns]string
	var clients sync.WaitGroup
	for c := range contenders {
		clients.Go(func() {
			dice := rand.New(rand.NewPCG(*seed+round, uint64(c)))
			for turn := range turns {
				m := move{verb: "propose", slot: c*turns + turn, tool: tool, key: fmt.Sprint(by.id, "K", dice.IntN(12)), cost: 1, signer: dice.IntN(2)}
				if tool == "pay" {
					m.cost += dice.Int64N(120_00)
				}
				mu.Lock()
				if len(slots) > 0 && dice.IntN(5) < 3 {
					m.verb, m.slot = []string{"sign", "sign", "sign", "refuse", "withdraw", "read"}[dice.IntN(6)], slots[max(0, len(slots)-1-dice.IntN(4))]
				}
				id := ids[m.slot]
				mu.Unlock()

				called := time.Since(began)
				result, id := r.play(by, m, id)
				returned := time.Since(began)

				mu.Lock()
				if m.verb == "propose" && result == held {
					slots, ids[m.slot] = append(slots, m.slot), id
				}
				history = append(history, porcupine.Operation{ClientId: c, Input: m, Call: int64(called), Output: result, Return: int64(returned)})
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	return history
}

// play makes a move, and tries until the answer is clear. So no operation stays open.
func (r *rig) play(by *task, m move, id string) (result, action string) {
	ctx := r.t.Context()
	var err error
	switch m.verb {
	case "propose":
		a := r.ask(ctx, r.journal.want(by, m.tool, m.key, m.cost))
		if a.State == client.Denied {
			return a.Reason.Code, a.ID
		}
		return phaseOf(a.State), a.ID
	case "read":
		return phaseOf(r.read(ctx, id)), id
	case "withdraw":
		result, err = ended, r.withdraw(ctx, by, id)
	default:
		var decided []client.Action
		if decided, err = r.decide(ctx, signers[m.signer], m.verb == "sign", id); err == nil {
			result = phaseOf(decided[0].State)
		}
	}
	if errors.Is(err, errMaybe) {
		return maybe, id
	} else if err != nil {
		return rejected, id
	}
	return result, id
}

func TestLimitsAndSignaturesAreLinearizable(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{replicated: true})
	dice, seen := rand.New(rand.NewPCG(*seed, 0)), map[string]int{}
	unseen := func(what string) bool { return seen[what] == 0 }
	kinds := []string{"propose held", "propose duplicate", "propose limit_exceeded", "sign held", "sign gone", "sign rejected", "refuse ended", "withdraw ended"}
	for round := 0; round < *kills/4 || r.balancer.cut.Load() == 0 || slices.ContainsFunc(kinds, unseen); round++ {
		if round > *kills+50 {
			t.Fatalf("the histories stay too narrow: %v, with %d requests cut off", seen, r.balancer.cut.Load())
		}
		contended := meanwhile(func() []porcupine.Operation { return r.contend([]string{"wire", "pay"}[round%2], uint64(round)) })
		time.Sleep(time.Duration(dice.IntN(200)) * time.Millisecond)
		victim := r.replicas[dice.IntN(len(r.replicas))]
		victim.kill()
		victim.start()
		history := contended()
		var told strings.Builder
		for _, o := range history {
			seen[fmt.Sprint(o.Input.(move).verb, " ", o.Output)]++
			fmt.Fprintf(&told, "%+v\n", o)
		}
		if result := linearize(history); result != porcupine.Ok { // a search that timed out is no pass
			t.Fatalf("this history is %s:\n%s", result, &told)
		}
		r.report(r.checker.inspect(false))
	}
	r.checkAtRest()
	t.Logf("%d processes, %d requests cut off; %v", len(r.replicas), r.balancer.cut.Load(), seen)
}
