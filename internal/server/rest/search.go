package rest

import "net/http"

func (a api) searchRoutes() map[string]http.Handler { return nil }
