package rest

import "net/http"

func (a api) streamRoutes() map[string]http.Handler { return nil }
