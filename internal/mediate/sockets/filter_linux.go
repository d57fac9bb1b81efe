package sockets

import (
	"encoding/binary"
	"math"
	"net/netip"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const (
	// ipHeader is SKF_NET_OFF, the offset at which a program finds the IP header.
	ipHeader = 1<<32 - 0x100000

	sealSize = 8
)

// admitOnly returns the program of a port that a decoy and a listener share, in that order. It gives the listener
// the requests from these sources. A socket filter would be simpler, but on TCP new kernels want CAP_NET_ADMIN for one.
func admitOnly(sources []netip.AddrPort) (code []bpf.Instruction) {
	toDecoy, toListener := bpf.RetConstant{Val: 0}, bpf.RetConstant{Val: 1}
	for _, source := range sources {
		// Each test is put before those that are there, and skips them if it fails.
		tests := []bpf.Instruction{toListener}
		require := func(offset uint32, size int, mask, value uint32) {
			tests = append([]bpf.Instruction{
				bpf.LoadAbsolute{Off: ipHeader + offset, Size: size},
				bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: mask},
				bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipFalse: uint8(len(tests))},
			}, tests...)
		}
		address, headerSize := uint32(12), uint32(20)
		if source.Addr().Is6() {
			address, headerSize = 8, 40
		}
		for word := range slices.Chunk(source.Addr().AsSlice(), 4) {
			require(address, 4, math.MaxUint32, binary.BigEndian.Uint32(word))
			address += 4
		}
		require(headerSize, 2, math.MaxUint16, uint32(source.Port()))
		// The port lies there only if the IP header has no options.
		if source.Addr().Is6() {
			require(6, 1, 0xff, unix.IPPROTO_TCP)
			require(0, 1, 0xf0, 0x60)
		} else {
			require(0, 1, 0xff, 0x45)
		}
		code = append(code, tests...)
	}
	return append(code, toDecoy)
}

// requireSeal returns a UDP filter that keeps only a datagram that ends in seal, and cuts that off.
// A filter sees the UDP header too, and returns how many bytes to keep.
func requireSeal(seal [sealSize]byte) []bpf.Instruction {
	const udpHeaderSize = 8
	return []bpf.Instruction{
		bpf.LoadExtension{Num: bpf.ExtLen},
		bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: udpHeaderSize + sealSize, SkipFalse: 8},
		bpf.ALUOpConstant{Op: bpf.ALUOpSub, Val: sealSize},
		bpf.TAX{},
		bpf.LoadIndirect{Off: 0, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: binary.BigEndian.Uint32(seal[:]), SkipFalse: 4},
		bpf.LoadIndirect{Off: 4, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: binary.BigEndian.Uint32(seal[4:]), SkipFalse: 2},
		bpf.TXA{},
		bpf.RetA{},
		bpf.RetConstant{Val: 0},
	}
}

func attach(fd, option int, code []bpf.Instruction) error {
	raw, err := bpf.Assemble(code)
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, in := range raw {
		filter[i] = unix.SockFilter{Code: in.Op, Jt: in.Jt, Jf: in.Jf, K: in.K}
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, option, &program)
}
