package app

import (
	"os"
	"sync"
)

// A gate keeps little, so Go would collect garbage many times a second. The headroom is never touched, and costs
// only the garbage that may gather beside it. A higher GOGC would multiply a large heap too, as after a PDF.
var headroom []byte

var makeHeadroom = sync.OnceFunc(func() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		headroom = make([]byte, 48<<20)
	}
})
