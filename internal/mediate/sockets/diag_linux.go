package sockets

import (
	"encoding/binary"
	"errors"
	"math"
	"syscall"

	"golang.org/x/sys/unix"
)

// These requests are those of sock_diag(7), which need no privilege.

var errNotAccepted = errors.New("the connection waits to be accepted")

// diagnose returns the payloads of the kernel's answers to a request.
func diagnose(request any, flags uint16) (answers [][]byte, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	size := uint32(unix.SizeofNlMsghdr + binary.Size(request))
	header := unix.NlMsghdr{Len: size, Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | flags}
	message, _ := binary.Append(nil, binary.NativeEndian, header) // Both have a fixed size.
	message, _ = binary.Append(message, binary.NativeEndian, request)
	if _, err := unix.Write(fd, message); err != nil {
		return nil, err
	}
	for {
		buffer := make([]byte, 8192)
		size, err := unix.Read(fd, buffer)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:size])
		for _, m := range messages {
			switch m.Header.Type {
			case unix.NLMSG_DONE:
				return answers, nil
			case unix.NLMSG_ERROR:
				return nil, unix.Errno(-int32(binary.NativeEndian.Uint32(m.Data)))
			}
			answers = append(answers, m.Data)
		}
		if err != nil || flags&unix.NLM_F_DUMP == 0 {
			return answers, err
		}
	}
}

// acceptedSocket returns the listener's end of a connection.
func acceptedSocket(made connection) (inode, error) {
	const inodeOffset, loopbackIndex = 68, 1
	request := struct { // This is struct inet_diag_req_v2.
		family, protocol, extensions, _ uint8
		states                          uint32
		ownPort, peerPort               [2]byte
		own, peer                       [16]byte
		device                          uint32
		cookie                          uint64
	}{
		family: uint8(familyOf(made.target.Addr())), protocol: unix.IPPROTO_TCP,
		device: loopbackIndex, cookie: math.MaxUint64,
	}
	binary.BigEndian.PutUint16(request.ownPort[:], made.target.Port())
	binary.BigEndian.PutUint16(request.peerPort[:], made.source.Port())
	copy(request.own[:], made.target.Addr().AsSlice())
	copy(request.peer[:], made.source.Addr().AsSlice())
	answers, err := diagnose(request, 0)
	if err != nil || len(answers) == 0 || len(answers[0]) < inodeOffset+4 {
		return 0, err
	}
	// Once the connection is gone, the kernel answers with the listener.
	state, found := answers[0][1], inode(binary.NativeEndian.Uint32(answers[0][inodeOffset:]))
	switch {
	case state == unix.BPF_TCP_LISTEN:
		return 0, nil
	case found == 0 && (state == unix.BPF_TCP_ESTABLISHED || state == unix.BPF_TCP_SYN_RECV ||
		state == unix.BPF_TCP_CLOSE_WAIT):
		return 0, errNotAccepted
	default:
		return found, nil
	}
}

// A socketFile is the entry in a file system that a Unix socket is bound to.
type socketFile struct {
	// inode has the low half of the file's number.
	inode uint32
	// device is the file system's, in the form of stat(2).
	device uint64
}

// unixListeners returns the Unix sockets that listen on a path.
func unixListeners() (map[inode]socketFile, error) {
	const showFile, headerSize, fileAttribute, minorBits = 2, 16, 1, 20
	request := struct { // This is struct unix_diag_req.
		family              uint8
		_                   [3]uint8
		states, inode, show uint32
		_                   uint64
	}{family: unix.AF_UNIX, states: 1 << unix.BPF_TCP_LISTEN, show: showFile}
	answers, err := diagnose(request, unix.NLM_F_DUMP)
	files := map[inode]socketFile{}
	for _, answer := range answers {
		// The file is the first attribute, if there is one.
		if len(answer) < headerSize+12 || binary.NativeEndian.Uint16(answer[headerSize+2:]) != fileAttribute {
			continue
		}
		word := func(offset int) uint32 { return binary.NativeEndian.Uint32(answer[offset:]) }
		device := word(headerSize + 8)
		files[inode(word(4))] = socketFile{word(headerSize + 4), unix.Mkdev(device>>minorBits, device&(1<<minorBits-1))}
	}
	return files, err
}
