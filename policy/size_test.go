package policy

import "testing"

func TestSize(t *testing.T) {
	for _, c := range []struct {
		text  string
		bytes Size
		shown string
	}{
		{"1B", 1, "1B"},
		{"1025b", 1025, "1025B"},
		{"2048B", 2048, "2KiB"},
		{"4k", 4096, "4KiB"},
		{"0.1KB", 102, "102B"},
		{"512Mi", 512 << 20, "512MiB"},
		{"1.5g", 1536 << 20, "1536MiB"},
		{"2 GB", 2 << 30, "2GiB"},
		{"010gib", 10 << 30, "10GiB"},
		{"1024TiB", 1 << 50, "1024TiB"},
		{"9223372036854775807B", 1<<63 - 1, "9223372036854775807B"},
	} {
		var s Size
		equal(t, s.UnmarshalText([]byte(c.text)), nil)
		equal(t, s, c.bytes)
		equal(t, s.String(), c.shown)
	}
	for _, text := range []string{"", "512", "GiB", ".G", "0B", "0.5B", "-1G", "1,5G", "1.2.3G", "1e3B", "2GiBs",
		"2iB"} {
		wantError(t, new(Size).UnmarshalText([]byte(text)), "such as 512MiB")
	}
	for _, text := range []string{"9223372036854775808B", "8388608TiB", "99999999999999999999G"} {
		wantError(t, new(Size).UnmarshalText([]byte(text)), "too large")
	}
}
