//go:build e2e

package treasury

// States lets a test hold the statuses that we know to the vendor's list.
var States = states
