package hostrule

import (
	"net"
	"net/netip"
	"strings"
	"testing"
)

func list(t *testing.T, patterns string) (l List) {
	t.Helper()
	for pattern := range strings.FieldsSeq(patterns) {
		rule, err := Parse(strings.TrimPrefix(pattern, "!"))
		switch {
		case err != nil:
			t.Fatal(err)
		case pattern[0] == '!':
			l.Deny = append(l.Deny, rule)
		default:
			l.Allow = append(l.Allow, rule)
		}
	}
	return l
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		rules, target string
		want          Verdict
	}{
		{"example.com", "example.com:443", Allowed},
		{"example.com", "EXAMPLE.com.:80", Allowed},
		{"Example.COM.", "example.com:80", Allowed},
		{"example.com", "example.com:22", Unlisted},
		{"example.com:22", "example.com:443", Unlisted},
		{"example.com", "www.example.com:443", Unlisted},
		{"example.com", "example.com.evil.test:443", Unlisted},
		{"*.example.com", "a.b.example.com:443", ByWildcard},
		{"*.example.com", "example.com:443", Unlisted},
		{"*.example.com", "badexample.com:443", Unlisted},
		{"*.example.com a.example.com", "a.example.com:443", Allowed},
		{"a.example.com *.example.com", "a.example.com:443", Allowed},
		{"*.example.com:8080 !ads.example.com", "ads.example.com:8080", Denied},
		{"a.example.com !*.example.com", "a.example.com:443", Denied},
		{"example.com !example.com:80", "example.com:443", Allowed},
		{"bücher.example", "xn--bcher-kva.example:443", Allowed},
		{"*.example !xn--bcher-kva.example", "BÜCHER。example:443", Denied},
		{"127.0.0.1", "0x7f.1:80", Allowed},
		{"127.0.0.1", "0177.0.0.01:80", Allowed},
		{"127.0.0.1", "2130706433:80", Allowed},
		{"127.0.0.1", "１２７.０.０.１:80", Allowed},
		{"0.0.0.0/0 !127.0.0.0/8", "0:80", Denied},
		{"::/0 !192.0.2.0/24", "[::ffff:c000:207]:80", Denied},
		{"::/0 !192.0.2.0/24", "[64:ff9b::192.0.2.7]:80", Denied},
		{"::ffff:192.0.2.0/120", "192.0.2.7:80", Allowed},
		{"127.0.0.0/8 !localhost", "127.0.0.1:80", Denied},
		{"192.0.2.9/24:22", "192.0.2.7:22", Allowed},
		{"192.0.2.0/24", "192.0.3.7:80", Unlisted},
		{"0.0.0.0/0", "example.com:80", Unlisted},
		{"2001:DB8::7", "[2001:db8:0::7]:443", Allowed},
		{"[2001:db8::7]:22", "[2001:db8::7]:22", Allowed},
		{"[2001:db8::/32]:22", "[2001:db8::7]:22", Allowed},
		{"[2001:db8::]/32:22", "[2001:db8::7]:22", Allowed},
		{"2001:db8::/32:22", "[2001:db8::7]:443", Unlisted},
	} {
		host, port, _ := net.SplitHostPort(c.target)
		target, err := ParseTarget(host, port)
		if got := list(t, c.rules).Decide(target); err != nil || got != c.want {
			t.Errorf("%s under %s: got %d, %v; want %d", c.target, c.rules, got, err, c.want)
		}
	}
}

var badPatterns = map[string]string{
	"https://example.com/a":         "write example.com",
	"ssh://git@example.com/a.git":   "write example.com:22",
	"git@example.com:a/b.git":       "takes no user",
	"example.com/simple":            "write example.com",
	"example.com:8080/simple":       "write example.com:8080",
	"postgres://localhost/db":       "write localhost:PORT",
	"8000":                          "--forward 8000",
	"*":                             "*.example.com",
	".example.com":                  "*.example.com",
	"a*.example.com":                "*.example.com",
	"*.0.2.7":                       "192.0.2.0/24",
	"example.com:0":                 "not a port",
	"example.com:https":             "not a port",
	"a.test,b.test":                 "not a host",
	"a..test":                       "not a host",
	"a.test\x00.example.com":        "not a host",
	"":                              "not a host",
	"256.1.1.1":                     "no IPv4 address",
	"1.2.3.4.5":                     "no IPv4 address",
	"08.0.0.1":                      "no IPv4 address",
	"fe80::1%eth0":                  "zone",
	"192.0.2.0/33":                  "not a range",
	"caf\xe9.test":                  "international",
	strings.Repeat("a.", 200) + "a": "not a host",
}

func TestABadPatternShowsTheRightForm(t *testing.T) {
	for pattern, want := range badPatterns {
		if _, err := Parse(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", pattern, err, want)
		}
	}
}

func TestOnlyPublicAddressesArePublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "192.0.2.7 2001:db8::7 64:ff9b::192.0.2.7",
		false: "127.0.0.2 ::1 0.0.0.0 0.1.2.3 :: 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 fe80::1 " +
			"fd00::1 ::ffff:10.0.0.1 " +
			"64:ff9b::10.0.0.1 2002:a00:1:: 224.0.0.1 255.255.255.255 ff02::1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			if IsPublic(Canonical(netip.MustParseAddr(text))) != want {
				t.Errorf("%s: want %v", text, want)
			}
		}
	}
}

// What is accepted has one form, which is safe in a shell, and which allows just itself.
func FuzzPatternsAndTargets(f *testing.F) {
	for pattern := range badPatterns {
		f.Add(pattern, pattern)
	}
	f.Add("*.Example.com:8080", "Bücher.example.com.")
	f.Add("[::ffff:1.2.3.0/120]:1", "0x1.2.3")
	f.Add("::/128", "::")
	f.Fuzz(func(t *testing.T, pattern, host string) {
		rule, err := Parse(pattern)
		if again, againErr := Parse(rule.String()); err == nil && (againErr != nil || again != rule) {
			t.Fatalf("%q is written %q, which reads as %q, %v", pattern, rule, again, againErr)
		}
		target, targetErr := ParseTarget(host, "8080")
		if targetErr != nil {
			return
		}
		if again, err := ParseHost(target.Host.String()); err != nil || again != target.Host {
			t.Fatalf("%q is written %q, which reads as %q, %v", host, target.Host, again, err)
		}
		own, err := Parse(target.Pattern())
		if err != nil || strings.Trim(target.Pattern(), "abcdefghijklmnopqrstuvwxyz0123456789-_.:[]") != "" {
			t.Fatalf("%q gives the pattern %q, %v", host, target.Pattern(), err)
		}
		if (List{Allow: []Rule{own}}).Decide(target) != Allowed ||
			(List{Allow: []Rule{rule, own}, Deny: []Rule{own}}).Decide(target) != Denied {
			t.Fatalf("%q does not decide %q", own, target)
		}
	})
}
