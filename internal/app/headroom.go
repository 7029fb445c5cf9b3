package app

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// A gate keeps little, so Go would collect garbage many times a second. A higher GOGC would multiply a large heap
// too, as after a PDF. So the percentage follows the live heap, unless the operator has chosen one.
var makeHeadroom = sync.OnceFunc(func() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		pace(100)
	}
})

// pace runs again after each collection.
func pace(percent int) {
	const headroom = 48 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	wanted := max(100, int(100*headroom/max(live[0].Value.Uint64(), 4<<20)))
	if wanted > percent+percent/4 || wanted < percent-percent/4 { // a change stops the world
		percent = wanted
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new([32]byte), pace, percent)
}
