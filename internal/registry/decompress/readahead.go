package decompress

import (
	"io"
	"sync"
)

const (
	bufferSize = 256 << 10
	// readAheadBuffers is how many buffers a readAhead may fill before they are read.
	readAheadBuffers = 8
)

var bufferPool = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// readAhead reads its source in another goroutine, so that downloading, decompressing and indexing run at once.
type readAhead struct {
	filled chan chunk
	stop   chan struct{}
	// current is the chunk that is being read.
	current chunk
}

type chunk struct {
	buffer *[bufferSize]byte
	unread []byte
	// err follows the data.
	err error
}

// newReadAhead calls done in its goroutine, once that no longer uses the source.
func newReadAhead(source io.Reader, done func()) *readAhead {
	r := &readAhead{filled: make(chan chunk, readAheadBuffers), stop: make(chan struct{})}
	go func() {
		defer done()
		defer close(r.filled)
		for {
			next := readChunk(source)
			select {
			case r.filled <- next:
			case <-r.stop:
				return
			}
			if next.err != nil {
				return
			}
		}
	}()
	return r
}

// readChunk fills at least half a buffer. It differs from io.ReadAtLeast in that it never changes or drops an error.
func readChunk(source io.Reader) chunk {
	buffer, _ := bufferPool.Get().(*[bufferSize]byte)
	var size int
	var err error
	for size < bufferSize/2 && err == nil {
		var n int
		n, err = source.Read(buffer[size:])
		size += n
	}
	return chunk{buffer: buffer, unread: buffer[:size], err: err}
}

// peek returns the unread part of a chunk, which is empty only with an error.
func (r *readAhead) peek() ([]byte, error) {
	for len(r.current.unread) == 0 {
		if r.current.err != nil {
			return nil, r.current.err
		}
		if r.current.buffer != nil {
			bufferPool.Put(r.current.buffer)
		}
		var open bool
		if r.current, open = <-r.filled; !open {
			r.current.err = io.ErrClosedPipe
		}
	}
	return r.current.unread, nil
}

func (r *readAhead) Read(buffer []byte) (int, error) {
	unread, err := r.peek()
	n := copy(buffer, unread)
	r.current.unread = unread[n:]
	return n, err
}

// Close ends the goroutine after its current read. It may be called during a Read.
func (r *readAhead) Close() error {
	close(r.stop)
	return nil
}
