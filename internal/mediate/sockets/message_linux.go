package sockets

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

const (
	maxVectors = 1024
	maxControl = 4096
	// batchEntrySize is that of struct mmsghdr, in which the length follows a struct msghdr.
	batchEntrySize = unix.SizeofMsghdr + unix.SizeofPtr
)

// A span is a piece of the target's memory.
type span struct{ pointer, size uint64 }

// A message is where a call has the parts of one datagram.
type message struct {
	address span
	data    []span
}

func (n *Network) onSend(r request) notify.Answer {
	if r.socket == nil || r.socket.kind != udp {
		// A UDP socket that took this one's place could send nothing, and TCP ignores the address.
		return notify.Continue()
	}
	if r.Name == "sendmmsg" {
		return n.sendBatch(r)
	}
	m := message{data: []span{{r.Args[1], r.Args[2]}}}
	var err error
	switch r.Name {
	case "sendto":
		m.address = span{r.Args[4], r.Args[5]}
	case "writev":
		m.data, err = readVectors(r.Call, r.Args[1], r.Args[2])
	case "sendmsg":
		m, err = readMessage(r.Call, r.Args[1])
	}
	size := 0
	if err == nil {
		size, err = n.sendMessage(r, m)
	}
	if err != nil {
		return notify.Result(err)
	}
	return notify.Return(int64(size))
}

// sendBatch fails only if it has sent nothing, as sendmmsg does.
func (n *Network) sendBatch(r request) notify.Answer {
	count := min(uint64(uint32(r.Args[2])), maxVectors)
	for sent := range count {
		entry, size := r.Args[1]+sent*batchEntrySize, 0
		m, err := readMessage(r.Call, entry)
		if err == nil {
			size, err = n.sendMessage(r, m)
		}
		if err == nil {
			err = r.Write(entry+unix.SizeofMsghdr, binary.NativeEndian.AppendUint32(nil, uint32(size)))
		}
		if err != nil && sent == 0 {
			return notify.Result(err)
		} else if err != nil {
			return notify.Return(int64(sent))
		}
	}
	return notify.Return(int64(count))
}

func (n *Network) sendMessage(r request, m message) (size int, err error) {
	var to netip.AddrPort
	if m.address.pointer != 0 && uint32(m.address.size) != 0 {
		if to, err = r.socket.readAddress(r.Call, m.address.pointer, m.address.size); err != nil {
			return 0, err
		}
	}
	var data []byte
	for _, piece := range m.data {
		if piece.size > uint64(maxDatagram-len(data)) {
			return 0, unix.EMSGSIZE
		}
		more, err := read(r.Call, piece.pointer, int(piece.size))
		if err != nil {
			return 0, err
		}
		data = append(data, more...)
	}
	return len(data), n.send(r.socket, to, data)
}

// readWords reads values of 64 bits, since only such a system has a listener.
func readWords(call notify.Call, pointer uint64, count int) ([]uint64, error) {
	raw, err := call.ReadFull(pointer, 8*count)
	if err != nil {
		return nil, err
	}
	words := make([]uint64, count)
	for i := range words {
		words[i] = binary.NativeEndian.Uint64(raw[8*i:])
	}
	return words, nil
}

func readVectors(call notify.Call, pointer, count uint64) (spans []span, err error) {
	if count > maxVectors {
		return nil, unix.EMSGSIZE
	}
	words, err := readWords(call, pointer, 2*int(count))
	for i := 0; i < len(words); i += 2 {
		spans = append(spans, span{words[i], words[i+1]})
	}
	return spans, err
}

// readMessage reads a struct msghdr. Its control messages are ignored, but for one that would split the datagram.
func readMessage(call notify.Call, pointer uint64) (m message, err error) {
	const name, nameSize, vectors, vectorCount, control, controlSize, fields = 0, 1, 2, 3, 4, 5, 6
	header, err := readWords(call, pointer, fields)
	if err != nil {
		return m, err
	}
	raw, err := call.ReadFull(header[control], int(min(header[controlSize], maxControl)))
	if err != nil {
		return m, err
	}
	controls, _ := unix.ParseSocketControlMessage(raw) // Malformed ones are ignored too.
	for _, c := range controls {
		if c.Header.Level == unix.IPPROTO_UDP && c.Header.Type == unix.UDP_SEGMENT {
			return m, unix.EIO // So the kernel says that a device cannot, and programs then send one by one.
		}
	}
	m.address = span{header[name], header[nameSize]}
	m.data, err = readVectors(call, header[vectors], header[vectorCount])
	return m, err
}
