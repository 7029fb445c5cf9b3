package policy

// ReadsArguments reports whether the answer can depend on the call's arguments.
func (c *Condition) ReadsArguments() bool { return c.reads.arguments != nil }
