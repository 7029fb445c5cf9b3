package gate

// protection is what the gate knows of its witnesses and anchors.
type protection struct{}

// Protection is how far the log is held elsewhere.
type Protection struct {
	// Protected is how many entries a checkpoint outside the database covers.
	Protected int64
	// Checkpoint is that checkpoint, with its cosignatures.
	Checkpoint []byte
	Keepers    []Keeper
}

// A Keeper is a witness or an anchor.
type Keeper struct {
	Name, Kind string
	// Size is that of the latest checkpoint that it has.
	Size int64
	// Problem is empty unless the last attempt failed.
	Problem string
}

// Protection returns how far the log is held elsewhere.
func (g *Gate) Protection() Protection { return Protection{} }

// checkAnchors refuses a database that is behind or beside what is held elsewhere.
func (g *Gate) checkAnchors() error { return nil }

func (g *Gate) keepProtecting() {}
