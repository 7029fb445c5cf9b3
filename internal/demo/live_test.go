package demo_test

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/demo"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A visitor leaves once the story is told.
type visitor struct {
	strings.Builder
	leave func()
}

func (v *visitor) Write(text []byte) (int, error) {
	if strings.Contains(string(text), "Put more invoices") {
		v.leave()
	}
	return v.Builder.Write(text)
}

func TestLiveTellsBothStoriesAndLeavesTheEnvironment(t *testing.T) {
	t.Setenv("IDENTITY_HEADER", "the visitor's own")
	before := slices.Sorted(slices.Values(os.Environ()))
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	v := &visitor{leave: leave}
	gatetest.Check(t, demo.Live(ctx, t.TempDir(), strings.NewReader("\ny\n"), v))
	if !regexp.MustCompile(`(?s)you +warned of hidden text.*submitted: .*succeeded.*are faked.*Firewall logs: Failure.*allow: false.*got 0 requests.*channel +denied.*rail +denied .bad_signature.*verified.*stays up`).MatchString(v.String()) {
		t.Errorf("the demo said:\n%s", v)
	}
	if !slices.Equal(slices.Sorted(slices.Values(os.Environ())), before) {
		t.Error("the environment has changed")
	}
}
