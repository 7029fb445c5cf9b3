package sanitize

// HasCredential reports whether text holds a credential that can be told by its look.
func HasCredential(text string) bool { return findCredentials(text) != nil }
