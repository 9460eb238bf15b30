package link

// highWater is the output at which a Link writes without waiting for the end of
// the turn and, if the socket has no room, is full.
const highWater = 64 << 10

func (k *Link) pending() int { return k.chunkBytes + len(k.tail) }

// Buffer returns the output to append to. Queue must follow.
func (k *Link) Buffer() []byte {
	if k.tail == nil {
		return k.loop.takeBuffer()
	}
	return k.tail
}

// Queue takes back what Buffer returned, with more bytes on its end.
func (k *Link) Queue(buffer []byte) {
	k.tail = buffer
	k.queued()
}

// Share queues bytes that never change, without copying them.
func (k *Link) Share(data []byte) {
	if n := len(k.tail); n > 0 {
		k.chunks, k.tail = append(k.chunks, k.tail[:n:n]), k.tail[n:]
		k.chunkBytes += n
	}
	k.chunks = append(k.chunks, data)
	k.chunkBytes += len(data)
	k.queued()
}

func (k *Link) queued() {
	if len(k.tail) >= highWater || k.chunkBytes >= 4*highWater {
		k.write()
	}
	k.touch()
}

// Full reports that the peer is not keeping up. Handler.Drained follows.
func (k *Link) Full() bool {
	full := k.blocked && k.pending() >= highWater
	k.wasFull = k.wasFull || full
	return full
}

func (k *Link) touch() {
	if !k.isDirty {
		k.isDirty = true
		k.loop.dirty.Push(k)
	}
}

func (k *Link) onWritable() {
	if k.blocked {
		k.blocked = false
		k.touch()
	}
}

func (k *Link) flush() {
	if k.port == nil {
		return
	}
	k.write()
	switch {
	case k.closing:
		k.windDown()
	case k.wasFull && !k.Full():
		k.wasFull = false
		k.handler.Drained()
	}
}

func (k *Link) write() {
	if k.blocked {
		return
	}
	if k.pending() > 0 && !k.broken {
		n, err := k.port.write(k.chunks, k.tail)
		if k == k.loop.reading {
			k.loop.writtenEarly += n
		}
		// After an error, what the peer sent before it went is still to be read.
		if k.broken = err != nil; !k.broken && n < k.pending() {
			k.blocked = true
			k.consume(n)
			return
		}
	}
	k.loop.returnBuffer(k.tail)
	k.chunks, k.chunkBytes, k.tail = nil, 0, nil
}

func (k *Link) consume(n int) {
	for n > 0 && len(k.chunks) > 0 {
		used := min(n, len(k.chunks[0]))
		n -= used
		k.chunkBytes -= used
		if k.chunks[0] = k.chunks[0][used:]; len(k.chunks[0]) == 0 {
			k.chunks[0], k.chunks = nil, k.chunks[1:]
		}
	}
	k.tail = k.tail[n:]
}
