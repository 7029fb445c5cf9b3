package datadir

import (
	"crypto/ed25519"
	"errors"
	"slices"
	"sync"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/op"
)

// A Keyring has the seed in force, and during a rotation the one before or after it. Only the log says which is in force.
type Keyring struct {
	data string // empty if the seeds come from the environment

	mu    sync.Mutex
	keys  Keys
	seeds []seed
	// retired stay in memory, for a checkpoint of a head that was read just before a rotation. They seal nothing.
	retired []seed
}

// A seed is a secret and what derives from it.
type seed struct {
	Keys
	log, token ed25519.PrivateKey
}

func newSeed(secret action.Hash) seed {
	k := Keys{Seed: secret}
	return seed{k, ed25519.NewKeyFromSeed(k.derive("log")), k.TokenKey()}
}

func (s seed) tokenPublic() ed25519.PublicKey { return ed25519.PublicKey(s.token[ed25519.SeedSize:]) }

func (s seed) public(origin string) (op.GateKeys, error) {
	log, err := note.NewEd25519VerifierKey(origin, ed25519.PublicKey(s.log[ed25519.SeedSize:]))
	return op.GateKeys{Log: log, Token: s.tokenPublic()}, err
}

func find(seeds []seed, keys op.GateKeys) int {
	return slices.IndexFunc(seeds, func(s seed) bool {
		public, err := s.public(keys.Origin())
		return err == nil && public.Log == keys.Log && slices.Equal(public.Token, keys.Token)
	})
}

// Ring returns these keys as a ring that keeps its changes in a folder. With no folder it can make no seed.
func (k Keys) Ring(data string) *Keyring {
	r := &Keyring{data: data, keys: k, seeds: []seed{newSeed(k.Seed)}}
	for _, later := range k.Later {
		r.seeds = append(r.seeds, newSeed(later))
	}
	return r
}

// SealKey implements ledger.Options.SealKey.
func (r *Keyring) SealKey(keys op.GateKeys) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := find(r.seeds, keys); i >= 0 {
		return r.seeds[i].SealKey()
	}
	return nil
}

var errNotHeld = errors.New("the gate does not hold the keys that its log names")

// Private implements gate.Keyring.
func (r *Keyring) Private(keys op.GateKeys) (note.Signer, ed25519.PrivateKey, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := slices.Concat(r.seeds, r.retired)
	i := find(known, keys)
	if i < 0 {
		return nil, nil, errNotHeld
	}
	signer, _, err := audit.NewSigner(keys.Origin(), known[i].log)
	return signer, known[i].token, err
}

// Handovers implements gate.Keyring.
func (r *Keyring) Handovers(inForce op.GateKeys) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.handovers(find(r.seeds, inForce))
}

func (r *Keyring) handovers(upTo int) []byte {
	chain := r.keys.Handovers
	for i := range upTo {
		chain = handOver(chain, r.seeds[i].token, r.seeds[i+1].tokenPublic())
	}
	return chain
}

// Next implements gate.Keyring.
func (r *Keyring) Next(inForce op.GateKeys, origin string) (op.GateKeys, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := find(r.seeds, inForce)
	switch {
	case i < 0:
		return op.GateKeys{}, errNotHeld
	case r.data != "":
		// Never one that was made earlier: it may have been stolen with the one in force.
		if err := r.keep(append(slices.Clone(r.seeds[:i+1]), newSeed(NewKeys("").Seed)), r.keys.Handovers); err != nil {
			return op.GateKeys{}, err
		}
	case i == len(r.seeds)-1:
		return op.GateKeys{}, action.Because(action.WrongState,
			"with no data folder the gate cannot keep a new seed; set COUNTERSIGN_SEED to the present seed, a space and a new one, and start again")
	}
	return r.seeds[len(r.seeds)-1].public(origin)
}

// HasNext implements gate.Keyring.
func (r *Keyring) HasNext(inForce op.GateKeys) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return find(r.seeds, inForce) < len(r.seeds)-1
}

// MakesSeeds implements gate.Keyring.
func (r *Keyring) MakesSeeds() bool { return r.data != "" }

// Former implements gate.Keyring.
func (r *Keyring) Former(inForce op.GateKeys) (former []op.GateKeys) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range find(r.seeds, inForce) {
		keys, _ := r.seeds[i].public(inForce.Origin()) // that name has just made a key
		former = append(former, keys)
	}
	return former
}

// Retire implements gate.Keyring.
func (r *Keyring) Retire(inForce op.GateKeys) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, before := find(r.seeds, inForce), r.seeds
	if i < 1 {
		return nil
	}
	err := r.keep(before[i:], r.handovers(i))
	if err == nil {
		r.retired = append(r.retired, before[:i]...)
	}
	return err
}

// Moved records that a move has brought a log of this size to the ring's folder.
func (r *Keyring) Moved(size int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keys.MovedAt = size
	return r.keep(r.seeds, r.keys.Handovers)
}

// keep changes the ring only once the change is durable.
func (r *Keyring) keep(seeds []seed, handovers []byte) error {
	k := r.keys
	k.Seed, k.Later, k.Handovers = seeds[0].Seed, nil, handovers
	for _, later := range seeds[1:] {
		k.Later = append(k.Later, later.Seed)
	}
	if r.data != "" {
		if err := k.replace(r.data); err != nil {
			return err
		}
	}
	r.keys, r.seeds = k, seeds
	return nil
}
