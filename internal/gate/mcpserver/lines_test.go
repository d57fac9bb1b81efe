package mcpserver

import (
	"bufio"
	"io"
	"regexp"
	"strings"
	"testing"
)

func TestABadLineIsAnsweredAndPassedOver(t *testing.T) {
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for line, want := range map[string]string{
		"hello":                          `"code":-32700,.*"id":null`,
		ping + " x":                      `"code":-32700`,
		`{"jsonrpc":"2.0",`:              `"code":-32700`,
		"[" + ping + "]":                 `"code":-32600,.*batches`,
		"null":                           `"code":-32600`,
		`{"id":7,"method":"ping"}`:       `"code":-32600,.*"id":7`,
		`{"jsonrpc":"2.0","id":{}}`:      `"code":-32600,.*"id":null`,
		strings.Repeat(" ", 3<<20) + "1": `"code":-32600,.*limit of 1 MiB`,
		"\t\r":                           `^$`,
	} {
		var replies strings.Builder
		input := bufio.NewReader(strings.NewReader(line + "\n\ufeff" + ping + " \r\n" + ping))
		got, err := io.ReadAll(&messageReader{lines: input, limit: 1 << 20, replies: &replies, ended: func() {}})
		if err != nil || string(got) != ping+"\n"+ping+"\n" || !regexp.MustCompile(want).MatchString(replies.String()) {
			t.Errorf("%.40q: passed on %q, and answered %q, %v", line, got, &replies, err)
		}
	}
}
