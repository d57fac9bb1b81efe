package proxy

import (
	"sync"
	"sync/atomic"
)

const largeSize, maxLarge = 512 << 10, 16

// buffers is the httputil.BufferPool for plain HTTP. A large buffer halves the cost of a
// download, but only maxLarge of them are lent at a time.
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
