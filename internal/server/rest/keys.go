package rest

import "net/http"

func (a api) keysRoutes() map[string]http.Handler { return nil }
