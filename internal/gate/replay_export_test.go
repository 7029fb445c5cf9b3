package gate

// NewReplay lets a test narrow a replay's bounds.
var NewReplay = (*Gate).newReplay
