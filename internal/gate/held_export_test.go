package gate

// LimitHeld lowers the bound on each starter's held actions, before any call is made.
func (g *Gate) LimitHeld(limit int64) { g.backlog.limit = limit }
