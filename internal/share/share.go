// Package share divides a pool among parties that come and go, with no list of them and no fixed parts.
package share

// Fair reports whether a party may hold so much of a pool while so much is left free. Alone it gets seven
// eighths. One that holds more than others is refused before them, so those that all want more end up level.
func Fair[N int | int64](held, free N) bool { return held <= 7*free }
