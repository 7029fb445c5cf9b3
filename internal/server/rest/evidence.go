package rest

import "net/http"

func (a api) evidenceRoutes() map[string]http.Handler { return nil }
