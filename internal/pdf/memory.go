package pdf

import "slices"

// A heap is an instance's memory. Its limit can be lowered for a while, which wazero's own cannot.
type heap struct {
	bytes []byte
	limit int
}

// Reallocate implements experimental.LinearMemory.
func (h *heap) Reallocate(size uint64) []byte {
	if size > uint64(h.limit) {
		return nil
	}
	if want := int(size); want > cap(h.bytes) {
		h.bytes = slices.Grow(h.bytes, min(want+want/2, h.limit)-len(h.bytes))
	}
	h.bytes = h.bytes[:size]
	return h.bytes
}

// Free implements experimental.LinearMemory. The garbage collector does the work.
func (*heap) Free() {}
