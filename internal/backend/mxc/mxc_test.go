package mxc

import (
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

var laptopDirs = map[string][]string{
	`C:\`:          {"Src", "State", "Windows"},
	`\\nas\share\`: {"docs"},
	`C:\State`:     {"launch", "tmp"},
	`C:\State\tmp`: {"other", "own"},
}

var laptop = host{
	id:         "cordon-test",
	scratch:    `C:\State\tmp\own`,
	systemRoot: `C:\Windows`,
	children:   func(dir string) ([]string, error) { return laptopDirs[dir], nil },
	features:   features{DeniesPaths: true, EnumeratesPaths: true, OpensLoopback: true},
}

func example() (*plan.Plan, backend.Command) {
	p := &plan.Plan{Given: []string{"Path"}, Rules: plan.Rules{
		{Path: `C:\`, Access: plan.Read},
		{Path: `\\?\UNC\nas\share`, Access: plan.Read},
		{Path: `C:\State`},
		{Path: `\\?\c:\src\app`, Access: plan.Write},
		{Path: `C:/src/app/.env`, Access: plan.Write},
		{Path: `C:\SRC\APP\.ENV`},
		{Path: `C:\src\app\.git\hooks`, Access: plan.Read},
	}}
	return p, backend.Command{Args: []string{`C:\Program Files\go.exe`, "a b"}, Dir: `c:\src\app`, Env: []string{
		"Path=given", "PATH=inherited", "=C:=C:\\", "cordon_wxc_exec=x", `Temp=D:\temp`, `TMP=C:\src\app\.git\hooks`,
	}}
}

// `make test-windows` has MXC's own parser read these files.
func TestGoldenConfigs(t *testing.T) {
	for name, change := range map[string]func(*plan.Plan, *backend.Command){
		"none": func(*plan.Plan, *backend.Command) {},
		"host": func(p *plan.Plan, c *backend.Command) {
			p.HostNetwork = true
			c.Env = nil
		},
		"proxy": func(p *plan.Plan, _ *backend.Command) {
			p.Routes = plan.Routes{ProxyPort: 50000, Hosts: hostrule.List{Allow: make([]hostrule.Rule, 1)}}
		},
	} {
		p, command := example()
		change(p, &command)
		text, err := laptop.encode(p, command)
		if err != nil {
			t.Fatal(err)
		}
		testhost.Golden(t, name+".json", text)
	}
}

func TestWhatNoConfigCanSayIsRefused(t *testing.T) {
	for words, change := range map[string]func(*plan.Plan, *backend.Command){
		"is not Unicode":    func(p *plan.Plan, _ *backend.Command) { p.Rules[2].Path += "\xed\xa0\x80" },
		"the variable":      func(_ *plan.Plan, c *backend.Command) { c.Env = []string{"A=\xff"} },
		"the argument":      func(_ *plan.Plan, c *backend.Command) { c.Args[1] = "\x00" },
		"for code":          func(_ *plan.Plan, c *backend.Command) { c.Args = []string{`C:\npm.CMD.`, "%PATH%"} },
		"Windows takes 327": func(_ *plan.Plan, c *backend.Command) { c.Args[1] = strings.Repeat("x", maxCommandLine) },
		"16 MiB": func(_ *plan.Plan, c *backend.Command) {
			c.Env = []string{"A=" + strings.Repeat("x", maxBytes)}
		},
		"a port of its own": func(p *plan.Plan, _ *backend.Command) { p.Routes.Hosts.Allow = make([]hostrule.Rule, 1) },
	} {
		p, command := example()
		change(p, &command)
		if _, err := laptop.encode(p, command); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v", words, err)
		}
	}
}

func TestAnOlderWindowsIsAskedOnlyForWhatItHas(t *testing.T) {
	older := laptop
	older.features = features{DeniesPaths: true}
	p, command := example()
	p.HostNetwork = true
	text, err := older.encode(p, command)
	testhost.Must(t, err)
	testhost.Golden(t, "older.json", text)

	p, command = example()
	p.Routes = plan.Routes{ProxyPort: 50000, Hosts: hostrule.List{Allow: make([]hostrule.Rule, 1)}}
	if _, err := older.encode(p, command); err == nil || !strings.Contains(err.Error(), "use --net host") {
		t.Errorf("got %v", err)
	}
}

func TestAStoreProgramIsRefused(t *testing.T) {
	if checkProgram(`C:\Users\a\AppData\Local\Microsoft\windowsapps\python.exe`) == nil {
		t.Error("it is taken")
	}
	testhost.Must(t, checkProgram(`C:\Python\python.exe`))
}

func TestPaths(t *testing.T) {
	for path, want := range map[string]string{
		`c:/a//b\`: `C:\a\b`, `\\?\c:\`: `C:\`, `\\?\unc\s\h\a`: `\\s\h\a`, `//s/h`: `\\s\h\`,
		`C:a`: "", `\a`: "", `/a`: "", `a`: "", `\\s`: "", `\\.\pipe\x`: "", `C:\a\..`: "", `C:\a:s`: "",
		`C:\nul`: "", `C:\com1`: "", `C:\a \b`: "",
	} {
		if got, err := laptop.clean(path); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %s, %v", path, got, err)
		}
	}
	if got := ancestors(`\\s\h\a\b`); !slices.Equal(got, []string{`\\s\h\a`, `\\s\h\`}) {
		t.Errorf("got %q", got)
	}
}

func TestQuoting(t *testing.T) {
	for want, args := range map[string][]string{
		`"p" "a b" "" "a\"b" "C:\x y\\" C:\x\ "\\\"" a&b`: {"p", "a b", "", `a"b`, `C:\x y\`, `C:\x\`, `\"`, "a&b"},
		`"p.bat" "a&b" c`: {"p.bat", "a&b", "c"},
	} {
		if got, err := commandLine(args); got != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestOnlyTheTierThatEditsNoACLIsTaken(t *testing.T) {
	const good = `{"tier":"base-container","needsDaclAugmentation":false,` +
		`"probes":{"baseContainerSupportsDenyPaths":true}}`
	if has, err := checkTier([]byte(good)); err != nil || has != (features{DeniesPaths: true}) {
		t.Error(has, err)
	}
	for from, to := range map[string]string{
		"base-container": "appcontainer-dacl", "false": "true", "true": "false", "needsDacl": "other",
		`"tier"`: `"error":"off","tier"`, "{": "",
	} {
		answer := strings.Replace(good, from, to, 1)
		if _, err := checkTier([]byte(answer)); err == nil {
			t.Errorf("%s is taken", answer)
		}
	}
}
