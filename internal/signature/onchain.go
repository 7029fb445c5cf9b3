package signature

import (
	"github.com/go-webauthn/webauthn/protocol/webauthncose"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
)

// Point returns the public half of an ES256 passkey, which is the only kind that a chain can check.
func Point(key *op.Passkey) (x, y action.Hash, ok bool) {
	if key == nil {
		return x, y, false
	}
	parsed, _ := webauthncose.ParsePublicKey(key.PublicKey) // what does not parse is of no kind
	ec, ok := parsed.(webauthncose.EC2PublicKeyData)
	if !ok || ec.Algorithm != int64(webauthncose.AlgES256) || len(ec.XCoord) != len(x) || len(ec.YCoord) != len(y) {
		return x, y, false
	}
	return action.Hash(ec.XCoord), action.Hash(ec.YCoord), true
}

// Path returns the siblings on the way from one of the lines up to their root, and a bit for each that is on the left.
func Path(lines []Line, index int) (path []action.Hash, sides uint64) {
	if len(lines) == 1 {
		return nil, 0
	}
	left := leftOf(len(lines))
	if index < left {
		path, sides = Path(lines[:left], index)
		return append(path, action.Hash(root(lines[left:]))), sides
	}
	path, sides = Path(lines[left:], index-left)
	return append(path, action.Hash(root(lines[:left]))), sides | 1<<len(path)
}
