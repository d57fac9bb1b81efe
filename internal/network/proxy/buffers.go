package proxy

import (
	"sync"
	"sync/atomic"
)

const largeSize, maxLarge = 512 << 10, 16

// buffers gives the first few plain answers a large buffer each, which halves the
// cost of a download, and all beyond them a small one.
type buffers struct {
	lent  atomic.Int32
	large sync.Pool
}

func (b *buffers) Get() []byte {
	if b.lent.Add(1) > maxLarge {
		b.lent.Add(-1)
		return make([]byte, 4*bufferSize)
	}
	if buffer, ok := b.large.Get().(*[largeSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, largeSize)
}

func (b *buffers) Put(buffer []byte) {
	if len(buffer) == largeSize {
		b.lent.Add(-1)
		b.large.Put((*[largeSize]byte)(buffer))
	}
}
