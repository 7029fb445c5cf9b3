package state

import "github.com/countersign-gate/countersign/internal/action"

// RetryKey is the claim of an idempotency key that a caller has used.
func (h *Head) RetryKey(who Principal, key string) action.Hash {
	return h.key("retry", scopeOf(who), key)
}
