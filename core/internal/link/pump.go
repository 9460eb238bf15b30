package link

import (
	"net"
	"sync"
	"time"
)

const (
	// pumpBytes is what a pump holds each way, as a socket's buffers would.
	pumpBytes = 256 << 10
	// The reader's own buffer is small while its reads are.
	smallRead, largeRead = 512, 32 << 10
)

var pumpBuffers = sync.Pool{New: func() any { return new([]byte) }}

// pump is the Port of a connection that can only block. One goroutine reads it,
// and another runs while there is something to write.
type pump struct {
	conn net.Conn
	link *Link
	// room wakes a reader that waits for the loop to take its input.
	room chan struct{}

	mu sync.Mutex
	// in and out are nil while they are empty.
	in, out           *[]byte
	readErr, writeErr error
	// told says that the Link knows of input; refused, that it waits for room.
	told, refused              bool
	writing, finishing, closed bool
}

func newPump(conn net.Conn) *pump { return &pump{conn: conn, room: make(chan struct{}, 1)} }

func (p *pump) attach(k *Link) error {
	p.link = k
	go p.readAll(k.loop)
	return nil
}

func fill(buffer **[]byte, data []byte) {
	if *buffer == nil {
		*buffer = pumpBuffers.Get().(*[]byte)
		**buffer = (**buffer)[:0]
	}
	**buffer = append(**buffer, data...)
}

func (p *pump) readAll(loop *Loop) {
	onReadable := p.link.onReadable
	buffer := make([]byte, smallRead)
	for quiet := 0; ; {
		n, err := p.conn.Read(buffer)
		p.mu.Lock()
		fill(&p.in, buffer[:n])
		tell, full, closed := !p.told, len(*p.in) >= pumpBytes, p.closed
		p.told, p.readErr = true, err
		p.mu.Unlock()
		if tell {
			loop.Post(onReadable)
		}
		if err != nil || closed {
			return
		}
		if full {
			<-p.room
		}

		if quiet++; n >= smallRead {
			quiet = 0
		}
		if size := len(buffer); n == size && size < largeRead {
			buffer = make([]byte, 4*size)
		} else if quiet > 8 && size > smallRead {
			buffer = make([]byte, smallRead)
		}
	}
}

func (p *pump) wakeReader() {
	select {
	case p.room <- struct{}{}:
	default:
	}
}

func (p *pump) read(buffer []byte) (n int, more bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.in != nil {
		if len(*p.in) >= pumpBytes {
			p.wakeReader()
		}
		n = copy(buffer, *p.in)
		if *p.in = (*p.in)[:copy(*p.in, (*p.in)[n:])]; len(*p.in) == 0 {
			pumpBuffers.Put(p.in)
			p.in = nil
		}
	}
	if n == 0 && p.readErr != nil {
		return 0, false, p.readErr
	}
	p.told = p.in != nil || p.readErr != nil
	return n, p.told, nil
}

func (p *pump) write(chunks [][]byte, tail []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.writeErr != nil {
		return 0, p.writeErr
	}
	fill(&p.out, nil)
	before := len(*p.out)
	take := func(data []byte) {
		n := min(len(data), pumpBytes-len(*p.out))
		fill(&p.out, data[:n])
		p.refused = p.refused || n < len(data)
	}
	for _, chunk := range chunks {
		take(chunk)
	}
	take(tail)
	if !p.writing {
		p.writing = true
		go p.writeAll(p.link.loop)
	}
	return len(*p.out) - before, nil
}

func (p *pump) writeAll(loop *Loop) {
	var err error
	for {
		p.mu.Lock()
		out, refused, finishing := p.out, p.refused, p.finishing
		p.out, p.refused, p.writeErr = nil, false, err
		done := out == nil || err != nil
		p.writing = !done
		p.mu.Unlock()
		if refused {
			loop.Post(p.link.onWritable)
		}
		switch {
		case !done:
			_, err = p.conn.Write(*out)
			pumpBuffers.Put(out)
			continue
		case finishing:
			_ = p.conn.Close()
		case err != nil: // the reader must notice too, once it has what has arrived
			_ = p.conn.SetReadDeadline(time.Now().Add(linger))
		}
		return
	}
}

func (p *pump) hasEnded() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.readErr != nil
}

func (p *pump) finish() {
	p.mu.Lock()
	p.finishing = true
	idle := !p.writing
	p.mu.Unlock()
	if idle {
		_ = p.conn.Close()
	}
}

func (p *pump) Close() {
	p.mu.Lock()
	p.closed = true
	lastBytes := p.finishing && p.writing
	p.mu.Unlock()
	p.wakeReader()
	if lastBytes { // as a socket's would be, they are still sent; the writer then closes
		time.AfterFunc(linger, func() { _ = p.conn.Close() })
	} else {
		_ = p.conn.Close()
	}
}
