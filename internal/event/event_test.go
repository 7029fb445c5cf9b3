package event_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/event"
)

func TestEveryKindOfEntryHasAnEvent(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[entry.Facts]()) {
		var e entry.Entry
		reflect.ValueOf(&e.Facts).Elem().FieldByIndex(field.Index).Set(reflect.New(field.Type.Elem()))
		want, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if got := event.Of(&e, func(int64) entry.Facts { return entry.Facts{} }).Kind; got != want {
			t.Errorf("the event of a %s entry is %s", want, got)
		}
	}
}
