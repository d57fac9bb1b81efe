package seccomp

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/net/bpf"
)

// A Program is a compiled filter.
type Program []bpf.RawInstruction

const instructionSize = 8

// MaxProgramSize is the most that the kernel takes, in bytes.
const MaxProgramSize = maxInstructions * instructionSize

// Raw returns the instructions as the kernel takes them, on a little-endian machine.
func (p Program) Raw() []byte {
	packed := make([]byte, 0, instructionSize*len(p))
	for _, in := range p {
		packed = binary.LittleEndian.AppendUint16(packed, in.Op)
		packed = append(packed, in.Jt, in.Jf)
		packed = binary.LittleEndian.AppendUint32(packed, in.K)
	}
	return packed
}

// ParseRaw reverses Raw.
func ParseRaw(packed []byte) (Program, error) {
	if len(packed)%instructionSize != 0 || len(packed) > MaxProgramSize {
		return nil, fmt.Errorf("a seccomp program's size must be a multiple of %d, and at most %d bytes",
			instructionSize, MaxProgramSize)
	}
	p := make(Program, 0, len(packed)/instructionSize)
	for in := range slices.Chunk(packed, instructionSize) {
		op, k := binary.LittleEndian.Uint16(in), binary.LittleEndian.Uint32(in[4:])
		p = append(p, bpf.RawInstruction{Op: op, Jt: in[2], Jf: in[3], K: k})
	}
	return p, nil
}

// MarshalText packs the instructions: as JSON objects they would slow every start.
func (p Program) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, p.Raw()), nil
}

// UnmarshalText reverses MarshalText.
func (p *Program) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return errors.New("not a packed seccomp filter")
	}
	*p, err = ParseRaw(packed)
	return err
}
