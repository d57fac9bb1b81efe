package names

import (
	"strings"
	"testing"
)

func TestAPortIsGuessedFromWhatNamesTheHost(t *testing.T) {
	for line, want := range map[string]uint16{
		"curl https://db.test/a":                    443,
		"curl -p 1 http://DB.test:8080/a":           8080,
		"curl http://other.db.test:8080":            443,
		"curl http://db.test.example:8080":          443,
		"psql -h db.test":                           5432,
		"/usr/bin/psql -h db.test -p 6000":          6000,
		"tool --host=db.test --port=7000":           7000,
		"nc db.test 9000":                           9000,
		"ssh git@db.test git-upload-pack":           22,
		"git clone git://db.test/a":                 9418,
		"A=b URL=postgres://me:1234@db.test/orders": 5432,
		"sleep 5": 443,
	} {
		if got := GuessPort("db.test", [][]string{nil, strings.Fields(line)}); got != want {
			t.Errorf("%s: got %d, want %d", line, got, want)
		}
	}
}
