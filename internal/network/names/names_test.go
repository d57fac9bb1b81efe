package names

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// newTable returns one whose port 8080 is taken, and the list of what it has done.
func newTable(t *testing.T, asks bool, patterns string) (*Table, *[]string) {
	t.Helper()
	var rules hostrule.List
	for pattern := range strings.FieldsSeq(patterns) {
		rule, err := hostrule.Parse(strings.TrimLeft(pattern, "!+"))
		testhost.Must(t, err)
		if pattern[0] == '!' {
			rules.Deny = append(rules.Deny, rule)
		} else {
			rules.Allow = append(rules.Allow, rule)
		}
		if pattern[0] == '+' {
			rules.Requests.Secrets = append(rules.Requests.Secrets, hostrule.SecretRule{Name: "K", Host: rule})
		}
	}
	var done []string
	return &Table{
		Rules:   func() *hostrule.List { return &rules },
		MayAsk:  func(hostrule.Host) bool { return asks },
		Refused: func(name string, denied bool) { done = append(done, fmt.Sprint(name, " ", denied)) },
		Search:  []string{"corp"},
		Listen: func(at netip.AddrPort) error {
			if at.Port() == 8080 {
				return errors.New("taken")
			}
			done = append(done, at.String())
			return nil
		},
	}, &done
}

func lookUp(t *testing.T, table *Table, name string, kind dnsmessage.Type) string {
	t.Helper()
	question := dnsmessage.Question{Name: dnsmessage.MustNewName(name + "."), Type: kind, Class: dnsmessage.ClassINET}
	query, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{question}}).Pack()
	testhost.Must(t, err)
	var reply dnsmessage.Message
	testhost.Must(t, reply.Unpack(table.Answer(query)))
	if len(reply.Answers) == 0 {
		return reply.RCode.String()
	}
	return netip.AddrFrom4(reply.Answers[0].Body.(*dnsmessage.AResource).A).String()
}

func TestOnlyAllowedNamesResolve(t *testing.T) {
	table, done := newTable(t, false, "db.test:5432 *.cdn.test !bad.cdn.test busy.test:8080")
	for _, step := range [][2]string{
		{"DB.test", "198.18.0.1"}, {"a.cdn.test", "198.18.0.2"}, {"db.test", "198.18.0.1"},
		{"other.test", "RCodeNameError"}, {"other.test.corp", "RCodeNameError"}, {"bad.cdn.test", "RCodeNameError"},
		{"busy.test", "RCodeServerFailure"},
	} {
		if got := lookUp(t, table, step[0], dnsmessage.TypeA); got != step[1] {
			t.Errorf("%s: got %s, want %s", step[0], got, step[1])
		}
	}
	if got := lookUp(t, table, "db.test", dnsmessage.TypeAAAA); got != "RCodeSuccess" {
		t.Errorf("AAAA: got %s", got)
	}
	want := []string{"198.18.0.1:5432", "198.18.0.2:80", "198.18.0.2:443", "other.test false", "bad.cdn.test true"}
	if target := table.Target(netip.MustParseAddrPort(want[2])); !slices.Equal(*done, want) ||
		target.String() != "a.cdn.test:443" {
		t.Errorf("got %q and %s", *done, target)
	}
}

func TestANameToAskAboutResolves(t *testing.T) {
	table, _ := newTable(t, true, "!bad.test")
	for name, want := range map[string]string{
		"new.test": "198.18.0.1", "new.test.corp": "RCodeNameError", "bad.test": "RCodeNameError",
	} {
		if got := lookUp(t, table, name, dnsmessage.TypeA); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestKnownAddressesAreServedAhead(t *testing.T) {
	file := filepath.Join(t.TempDir(), "hosts")
	text := "10.0.0.1 other.test plain.test keyed.test # db.test\n0.0.0.0 plain.test\n10.0.0.2 other.test\n"
	testhost.Must(t, os.WriteFile(file, []byte(text), 0o600))
	table, done := newTable(t, false, "plain.test:1 +keyed.test:1 db.test:2 10.0.0.9:3 10.0.0.0/8:4 localhost:5")
	table.ListenAhead(file, func(at netip.AddrPort) bool { return at.Port() == 5 })
	want := []string{"10.0.0.1:1", "10.0.0.9:3", "10.0.0.9:4"}
	if target := table.Target(netip.MustParseAddrPort(want[0])); !slices.Equal(*done, want) ||
		target.Name != "keyed.test" {
		t.Errorf("got %q and %s", *done, target)
	}
}
