package policy

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// Size is a number of bytes that is written like "512MiB" or "2GB". As in
// Docker, every unit is a power of 1024.
type Size int64

// sizePrefixes are the units above a byte, each 1024 times the one before.
const sizePrefixes = "KMGT"

// maxSizeLength bounds the digits that exact arithmetic has to deal with.
const maxSizeLength = 64

// String gives the size in the largest unit that holds it exactly.
func (s Size) String() string {
	unit := "B"
	for _, prefix := range sizePrefixes {
		if s == 0 || s%1024 != 0 {
			break
		}
		s /= 1024
		unit = string(prefix) + "iB"
	}
	return strconv.FormatInt(int64(s), 10) + unit
}

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText accepts a positive size with its unit, in any case: B, or K, M,
// G or T, alone or followed by B, i or iB. A fraction of a byte is dropped.
func (s *Size) UnmarshalText(text []byte) error {
	total, ok := parseSize(string(text))
	switch {
	case !ok || total.Sign() == 0:
		return fmt.Errorf("%.80q is not a positive size with a unit, such as 512MiB or 2GiB", text)
	case !total.IsInt64():
		return fmt.Errorf("%.80q is too large for a size", text)
	}
	*s = Size(total.Int64())
	return nil
}

func parseSize(text string) (bytes *big.Int, ok bool) {
	unit := strings.TrimLeft(text, "0123456789.")
	scale, ok := unitBytes(strings.TrimSpace(unit))
	if !ok || len(text) > maxSizeLength {
		return nil, false
	}
	amount, ok := new(big.Rat).SetString(strings.TrimSuffix(text, unit))
	if !ok {
		return nil, false
	}
	bytes = new(big.Int).Mul(amount.Num(), big.NewInt(scale))
	return bytes.Quo(bytes, amount.Denom()), true
}

func unitBytes(unit string) (int64, bool) {
	unit = strings.ToUpper(unit)
	for i, prefix := range sizePrefixes {
		if rest, ok := strings.CutPrefix(unit, string(prefix)); ok {
			return 1 << (10 * (i + 1)), rest == "" || rest == "B" || rest == "I" || rest == "IB"
		}
	}
	return 1, unit == "B"
}
