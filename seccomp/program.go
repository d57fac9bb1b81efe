package seccomp

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"

	"golang.org/x/net/bpf"
)

// A Program is a compiled filter.
type Program []bpf.RawInstruction

const instructionSize = 8

// MarshalText packs the instructions: as JSON objects they would slow every start.
func (p Program) MarshalText() ([]byte, error) {
	packed := make([]byte, 0, instructionSize*len(p))
	for _, in := range p {
		packed = binary.LittleEndian.AppendUint32(append(binary.LittleEndian.AppendUint16(packed, in.Op), in.Jt, in.Jf), in.K)
	}
	return base64.StdEncoding.AppendEncode(nil, packed), nil
}

// UnmarshalText reverses MarshalText.
func (p *Program) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(packed)%instructionSize != 0 {
		return errors.New("not a packed seccomp filter")
	}
	*p = make(Program, 0, len(packed)/instructionSize)
	for in := range slices.Chunk(packed, instructionSize) {
		*p = append(*p, bpf.RawInstruction{Op: binary.LittleEndian.Uint16(in), Jt: in[2], Jf: in[3], K: binary.LittleEndian.Uint32(in[4:])})
	}
	return nil
}
