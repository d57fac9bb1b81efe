package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/internal/gate/patch"
)

// maxLine bounds a message. In JSON, a patch may take several times its own size.
const maxLine = 4 * patch.MaxSize

// A lockedWriter keeps the library's messages and the refusals of bad lines apart. Each is one Write.
type lockedWriter struct {
	io.WriteCloser
	mu sync.Mutex
}

func (w *lockedWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.WriteCloser.Write(data)
}

// A messageReader yields only the lines that are messages, since the library ends the session at any other.
// It answers the rest with an error.
type messageReader struct {
	io.Closer
	lines   *bufio.Reader
	limit   int
	replies io.Writer
	// ended is called when the client has gone.
	ended func()
	// unread is the rest of the last message.
	unread []byte
}

func (r *messageReader) Read(buffer []byte) (int, error) {
	for len(r.unread) == 0 {
		if err := r.next(); err != nil {
			r.ended()
			return 0, err
		}
	}
	n := copy(buffer, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// next reads one line, and either keeps or refuses it.
func (r *messageReader) next() error {
	line, err := r.readLine()
	if err != nil && len(line) == 0 {
		return err
	}
	if len(line) > r.limit {
		why := fmt.Sprintf("it is longer than the limit of %d MiB", r.limit>>20)
		return r.refuse(nil, jsonrpc.CodeInvalidRequest, why)
	}
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	if len(line) == 0 {
		return nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(line, new(struct{}))); ok {
		return r.refuse(nil, jsonrpc.CodeParseError, textfile.ExplainJSON(line, syntax).Error())
	}
	if line[0] != '{' {
		return r.refuse(nil, jsonrpc.CodeInvalidRequest, "it is no object, and batches are not taken")
	}
	if _, err := jsonrpc.DecodeMessage(line); err != nil {
		return r.refuse(idIn(line), jsonrpc.CodeInvalidRequest, err.Error())
	}
	line = append(line, '\n')
	r.unread = line
	return nil
}

// readLine keeps only the start of a line that is past the limit.
func (r *messageReader) readLine() (line []byte, err error) {
	for {
		part, err := r.lines.ReadSlice('\n')
		if len(line) <= r.limit {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// idIn returns the id of a malformed request, or nil, so that its client need not wait for an answer.
func idIn(line []byte) json.RawMessage {
	var message struct{ ID json.RawMessage }
	if json.Unmarshal(line, &message) != nil || bytes.IndexAny(message.ID, `"-0123456789`) != 0 {
		return nil
	}
	return message.ID
}

func (r *messageReader) refuse(id json.RawMessage, code int64, why string) error {
	return json.NewEncoder(r.replies).Encode(map[string]any{
		"jsonrpc": "2.0",
		"id":      id,
		"error":   jsonrpc.Error{Code: code, Message: fmt.Sprintf("a line is no JSON-RPC message: %.200s", why)},
	})
}
