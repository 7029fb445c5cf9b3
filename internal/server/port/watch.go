package port

import (
	"net/http"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/server/admission"
	"github.com/countersign-gate/countersign/internal/tracing"
)

// watch tells the metrics and the tracer of each request, by its route and never by its URL.
func watch(next http.Handler, routes map[string]http.Handler, o Options) http.Handler {
	if o.Observe == nil && o.Tracer == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, pass, finished := time.Now(), admission.Of(r.Context()), false
		var span *tracing.Span
		if o.Tracer != nil {
			ctx, started := o.Tracer.Start(r.Context(), r.Header.Get("Traceparent"))
			r, span = r.WithContext(ctx), started
		}
		defer func() {
			route, status := r.Pattern, pass.Status()
			if routes[route] == nil {
				route = "other"
			}
			if !finished { // the connection is cut
				status = http.StatusInternalServerError
			}
			if o.Observe != nil {
				o.Observe(route, status, time.Since(began))
			}
			if span != nil && pass.Admitted() { // so no stranger or flood reaches the collector
				end(span, r, route, status)
			}
		}()
		next.ServeHTTP(w, r)
		finished = true
	})
}

func end(span *tracing.Span, r *http.Request, route string, status int) {
	method, path := "_OTHER", route[strings.IndexByte(route, ' ')+1:]
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodDelete:
		method = r.Method
	}
	span.Set("http.request.method", method)
	span.Set("http.route", path)
	span.SetNumber("http.response.status_code", status)
	span.End(method+" "+path, status >= http.StatusInternalServerError)
}
