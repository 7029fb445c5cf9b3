package datadir

import "path/filepath"

// Anchor returns the folder for a gate's checkpoints. Unless one is chosen it lies beside
// the data folder, so that putting an old copy of that folder back does not take it along.
func Anchor(data, chosen string) string {
	if absolute, err := filepath.Abs(data); chosen == "" && data != "" && err == nil {
		return absolute + ".anchor"
	}
	return chosen
}
