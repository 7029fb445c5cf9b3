package strict_test

import (
	"net/netip"
	"reflect"
	"testing"

	"github.com/countersign-gate/countersign/internal/strict"
)

type host struct {
	Name    string            `json:"name"`
	Port    int               `json:"port"`
	Open    *bool             `json:"open"`
	Address netip.Addr        `json:"address"`
	Tags    []string          `json:"tags"`
	Labels  map[string]string `json:"labels"`
}

func decode(source string) (hosts []host, err error) {
	var report strict.Report
	report.Root().Decode(report.FromYAML([]byte(source)), &hosts)
	return hosts, report.Err()
}

func TestDecodeTakesShortForms(t *testing.T) {
	got, err := decode("{name: 1.10, port: 80, open: false, address: 127.0.0.1, tags: one, labels: }")
	want := []host{{Name: "1.10", Port: 80, Open: new(false), Address: netip.MustParseAddr("127.0.0.1"), Tags: []string{"one"}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestDecodeReportsEveryMistakeInFileOrder(t *testing.T) {
	_, err := decode(`- name: [a]
  port: 1.5
  open: yes
- Name: b
  tags: [x, {y: z}]
  labels: [k]
  port: 0
- text
- {port: "80", open: 'true'}
`)
	const want = `1:3: 0.name: expected text
2:3: 0.port: expected a whole number, 1 or more
3:3: 0.open: expected true or false
4:3: 1.Name: unknown key; use one of: address, labels, name, open, port, tags
5:13: 1.tags.1: expected text
6:3: 1.labels: expected names, each with a colon and its value
7:3: 1.port: expected a whole number, 1 or more
8:3: 2: expected keys with values; use one of: address, labels, name, open, port, tags
9:4: 3.port: expected a whole number, 1 or more, without quotes
9:16: 3.open: expected true or false, without quotes`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

func TestOneProblemExplainsWhatIsBelowIt(t *testing.T) {
	var report strict.Report
	report.FromYAML([]byte("a: 1\nb:\n  c: 2"))
	root := report.Root()
	root.At("b", "missing").Errorf("first")
	root.At("b", "missing").Errorf("again")
	root.At("b", "missing", "deeper").Errorf("below")
	if got := report.Err().Error(); got != "2:1: b.missing: first" {
		t.Errorf("got %q", got)
	}
	if !root.At("b").Failed() || root.At("a").Failed() || root.At("b", "c").Failed() {
		t.Error("only the places at and above a problem have failed")
	}
}
