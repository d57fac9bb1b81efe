package secret

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const value, standIn = "sk-abababab-the-real-key", "sk-STANDIN00000000000000"

var keys = Set{New("A", value, standIn), New("B", "other-key", "OTHER0000")}

// pieces is a reader that returns one piece at a time.
type pieces []string

func (p *pieces) Read(into []byte) (int, error) {
	if len(*p) == 0 {
		return 0, io.EOF
	}
	n := copy(into, (*p)[0])
	if (*p)[0] = (*p)[0][n:]; (*p)[0] == "" {
		*p = (*p)[1:]
	}
	return n, nil
}

func TestAStreamIsHiddenWhereverItIsDivided(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		words := []string{value, value[:9], value[:len(value)-1], "other-key", "other", "s", "sk-ab", "\n", standIn}
		for range 2000 {
			var text string
			for range random.IntN(8) {
				text += words[random.IntN(len(words))]
			}
			var divided pieces
			for rest := text; rest != ""; {
				n := 1 + random.IntN(len(rest))
				divided, rest = append(divided, rest[:n]), rest[n:]
			}
			var got strings.Builder
			reader := struct{ io.Reader }{keys.HideInStream(&divided)}
			_, err := io.CopyBuffer(&got, reader, make([]byte, 1+random.IntN(40)))
			if err != nil || got.String() != keys.Hide(text) {
				t.Fatalf("%q became %q, %v", text, got.String(), err)
			}
		}
	})
}

func TestAPauseHoldsBackOnlyALongStart(t *testing.T) {
	for start, want := range map[string]string{"ready\n": "ready\n", "x sk-a": "x sk-a", "x " + value[:12]: "x "} {
		synctest.Test(t, func(t *testing.T) {
			from, to := io.Pipe()
			seen := make(chan string, 100)
			go func() {
				defer close(seen)
				reader, buffer := keys.HideInStream(from), make([]byte, 100)
				for n, err := reader.Read(buffer); err == nil || n > 0; n, err = reader.Read(buffer) {
					seen <- string(buffer[:n])
				}
			}()
			fmt.Fprint(to, start)
			time.Sleep(time.Hour)
			var got string
			for len(seen) > 0 {
				got += <-seen
			}
			if got != want {
				t.Errorf("of %q, a pause let %q through", start, got)
			}
			fmt.Fprint(to, value[min(len(start)-2, len(value)):])
			_ = to.Close()
			for more := range seen {
				got += more
			}
			if start[0] == 'x' && !strings.HasSuffix(got, standIn[4:]) || len(got) != 2+len(value) {
				t.Errorf("after %q, the stream is %q", start, got)
			}
		})
	}
}

func TestASecretCannotBePrinted(t *testing.T) {
	if text := fmt.Sprintf("%v %+v %#v", keys, keys, keys); strings.Contains(text, "real") {
		t.Error(text)
	}
}
