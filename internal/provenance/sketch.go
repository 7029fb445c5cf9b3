package provenance

// A sketch has a bit set for each run of four bytes in a text, so that most values are known to be absent without a search.
type sketch []uint64

const gramBytes = 4

// sketchOf takes two bits for each byte, of which at most four in ten end up set.
func sketchOf(text string) sketch {
	s := make(sketch, len(text)/32+1)
	var gram uint32
	for i := range len(text) {
		if gram = gram<<8 | uint32(text[i]); i >= gramBytes-1 {
			bit := s.place(gram)
			s[bit/64] |= 1 << (bit % 64)
		}
	}
	return s
}

// mayHave is true of every part of the text.
func (s sketch) mayHave(part string) bool {
	var gram uint32
	for i := range len(part) {
		if gram = gram<<8 | uint32(part[i]); i >= gramBytes-1 {
			if bit := s.place(gram); s[bit/64]&(1<<(bit%64)) == 0 {
				return false
			}
		}
	}
	return true
}

func (s sketch) place(gram uint32) uint64 {
	const goldenRatio = 0x9E3779B1
	return uint64(gram*goldenRatio) * uint64(64*len(s)) >> 32
}
