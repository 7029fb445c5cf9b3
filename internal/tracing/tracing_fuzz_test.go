package tracing

import (
	"encoding/hex"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"
)

// A span takes only the ids that a traceparent has in the places that W3C Trace Context gives them.
func FuzzContinue(f *testing.F) {
	const ids = "-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-"
	for _, seed := range []string{"00" + ids + "01", "01" + ids + "00-more", "00" + ids + "01-more", "ff" + ids + "01", "00" + strings.ToUpper(ids) + "01", "00" + ids + "01\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		var s Span
		if s.Continue(header); s.record.TraceID == "" {
			return
		}
		raw, err := hex.DecodeString(header[:2] + s.record.TraceID + s.record.ParentID + header[53:55])
		if err != nil || s.record.TraceID != header[3:35] || s.record.ParentID != header[36:52] || raw[0] == 0xff || raw[0] == 0 && len(header) != 55 || s.sampled != (raw[25]&1 == 1) {
			t.Fatalf("%q gives %+v", header, s.record)
		}
	})
}

// Any value that a header can have arrives as it was before it was escaped.
func FuzzParseHeaders(f *testing.F) {
	for _, seed := range []string{"Bearer a,b=c%", "a+b", "a\r\nX: b", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		header, err := parseHeaders("a=1, key=" + url.PathEscape(value) + ",")
		if (err == nil) != httpguts.ValidHeaderFieldValue(value) || err == nil && (header.Get("Key") != value || header.Get("A") != "1") {
			t.Fatalf("%q gives %q, %v", value, header, err)
		}
	})
}
