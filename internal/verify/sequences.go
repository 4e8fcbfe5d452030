package verify

// sequences is a set that takes little more than a bit for each of a dense run of sequences.
type sequences map[uint64]*[wordsInPage]uint64

const (
	wordsInPage = 8
	pageSize    = 64 * wordsInPage
)

func (s sequences) has(seq uint64) bool {
	page := s[seq/pageSize]
	return page != nil && page[seq%pageSize/64]&(1<<(seq%64)) != 0
}

// with adds a sequence, and makes the set if it is nil.
func (s sequences) with(seq uint64) sequences {
	if s == nil {
		s = sequences{}
	}
	if s[seq/pageSize] == nil {
		s[seq/pageSize] = new([wordsInPage]uint64)
	}
	s[seq/pageSize][seq%pageSize/64] |= 1 << (seq % 64)
	return s
}
