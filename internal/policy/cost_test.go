package policy_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestCostLimit(t *testing.T) {
	const stopped = "cost limit"
	addresses := make([]string, 10_000)
	for i := range addresses {
		addresses[i] = fmt.Sprintf(`"person%d@example.com"`, i)
	}
	to := `"to":[` + strings.Join(addresses, ",") + `]`
	text := func(size int) string { return `"` + strings.Repeat("a", size) + `"` }
	long, many, both := `{"s":`+text(1<<20-8)+`}`, `{`+to+`}`, `{"any":`+text(400_000)+`,"s":`+text(200_000)+`,`+to+`}`
	runHolds(t, []holdsCase{
		{`args.s.lowerAscii().contains("password") || args.s.matches("(?i)(secret|token|api[_-]?key)\\s*[:=]") || args.s.indexOf("needle") >= 0`, long, "false"},
		{`args.to.all(x, x.lowerAscii().endsWith("@example.com") && x.matches("^[a-z0-9]+@") && !(x in lists.blocked) && !(x in ["a", "b", "c"]))`, many, "true"},
		{`size(args.to.map(x, x.split("@")[1]).filter(d, d == "example.com")) == 10000`, many, "true"},
		{`args.to.all(x, x != args.s)`, both, "true"},
		{`args.to.all(x, args.to.exists_one(y, x == y))`, many, stopped},
		{`args.to.all(x, args.to.all(y, true)) || true`, many, stopped},
		{`args.to.all(x, x in args.to)`, many, stopped},
		{`args.to.all(x, args.to == args.to)`, many, stopped},
		{`args.to.all(x, size(args.any) > 0)`, both, stopped},
		{`args.to.all(x, !args.any.contains(x))`, both, stopped},
		{`args.to.all(x, !args.s.matches("b+c"))`, both, stopped},
		{`args.any.indexOf(args.s + "b") < 0`, both, stopped},
		{`args.s.replace("a", args.s) == ""`, both, stopped},
		{`args.to.join(args.s) == ""`, both, stopped},
		{`args.to.map(x, args.s).join() == ""`, both, stopped},
		{`"%s".format([args.to.map(x, args.to)]) == ""`, many, stopped},
		{`args.tags[args.s] == ""`, `{"tags":{},"s":` + text(100_000) + `}`, "no such key"},
	})
}
