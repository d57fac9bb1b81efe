package seatbelt

import (
	_ "embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// maxBytes bounds a profile with its parameters, which share a megabyte with the command's arguments.
const maxBytes = 512 << 10

var (
	//go:embed sbpl/base.sb
	baseRules string
	//go:embed sbpl/devices.sb
	deviceRules string
	//go:embed sbpl/tls.sb
	tlsRules string
	//go:embed sbpl/network.sb
	networkRules string
	//go:embed sbpl/last.sb
	lastRules string
)

// A profile has no path in its text, so that no name can become code. Of the rules that match an
// operation, the last decides, but one that names the operation outweighs those that name its family.
type profile struct {
	strings.Builder
	parameters []string
	indexOf    map[string]int
}

func parameterName(i int) string { return fmt.Sprint("P", i) }

func (f *profile) arguments(command []string) []string {
	args := []string{"-p", f.String()}
	for i, value := range f.parameters {
		args = append(args, "-D"+parameterName(i)+"="+value)
	}
	return slices.Concat(args, []string{"--"}, command)
}

// rule adds a line, in which each @ stands for a path.
func (f *profile) rule(line, at string) {
	i, known := f.indexOf[at]
	if !known {
		i = len(f.parameters)
		f.indexOf[at] = i
		f.parameters = append(f.parameters, at)
	}
	f.WriteString(strings.ReplaceAll(line, "@", `(param "`+parameterName(i)+`")`) + "\n")
}

// resolved spells a path as macOS does behind the links in its root.
func resolved(at string) string {
	switch top, _, _ := strings.Cut(at[1:], "/"); top {
	case "tmp", "var", "etc":
		return "/private" + at
	case "home":
		return "/System/Volumes/Data" + at
	default:
		return at
	}
}

func newProfile(p *plan.Plan, scratch string) (*profile, error) {
	// Sockets are closed by default, and need no rule.
	rules := slices.DeleteFunc(slices.Clone(p.Rules), func(r plan.Rule) bool { return r.Kind == plan.KindHostSocket })
	rules = append(rules, plan.Rule{Path: scratch, Access: plan.Write, IsDir: true})
	rules = append(rules, backend.NewMovedHome(p).Rules()...)
	for i, rule := range rules {
		// A filter in another form matches nothing, so a denial would fail open.
		if !path.IsAbs(rule.Path) || path.Clean(rule.Path) != rule.Path || strings.Contains(rule.Path, "\x00") {
			return nil, fmt.Errorf("%q is no path of macOS", rule.Path)
		}
		rules[i].Path = resolved(rule.Path)
	}
	slices.SortStableFunc(rules, func(a, b plan.Rule) int { return strings.Compare(a.Path, b.Path) })
	f := &profile{indexOf: map[string]int{}}
	f.WriteString(baseRules)
	f.addFiles(p, rules)
	f.addDevices(rules)
	if err := f.addNetwork(p); err != nil {
		return nil, err
	}
	f.addSockets(rules, resolved(scratch))
	f.WriteString(lastRules)
	if len(strings.Join(f.arguments(nil), " ")) > maxBytes {
		return nil, fmt.Errorf("the %d rules make a Seatbelt profile of more than %d KiB; "+
			"name folders in place of the files in them", len(rules), maxBytes>>10)
	}
	return f, nil
}

// addFiles relies on the order of rules, in which a directory comes before what it holds.
func (f *profile) addFiles(p *plan.Plan, rules plan.Rules) {
	const all = " (literal @) (subpath @))"
	f.WriteString("\n; Files, with each folder before what it holds.\n")
	traversed := map[string]bool{}
	pins := map[string]bool{}
	addParents := func(at string) {
		for at = path.Dir(at); at != "/"; at = path.Dir(at) {
			traversed[at] = true
		}
	}
	for _, rule := range rules {
		switch {
		case rule.Hides():
			f.rule("(deny file-read* file-write*"+all, rule.Path)
			continue
		case rule.Access == plan.Write:
			f.rule("(allow file-read* file-write*"+all, rule.Path)
			// Unless it is pinned, it could be replaced by a link, which would mislead the next run.
			pins[rule.Path] = rule.IsDir
		default:
			f.rule("(allow file-read*"+all+"\n(deny file-write*"+all, rule.Path)
		}
		addParents(rule.Path)
	}
	// A child that outlasts the command could create one of these after cordon has looked.
	for _, absent := range p.Watch.SetAside {
		f.rule("(deny file-write*"+all, resolved(absent))
	}
	for _, link := range p.Links {
		traversed[resolved(link.Path)] = true
		addParents(resolved(link.Path))
	}
	f.WriteString("\n; The way through a hidden folder to what is granted in it.\n")
	for _, dir := range slices.Sorted(maps.Keys(traversed)) {
		if rules.At(dir).Hides() {
			f.rule("(allow file-read-metadata (literal @))", dir)
		}
	}
	f.WriteString("\n; Moving one of these would carry what is beneath it out of its rule, or into one.\n")
	for _, pin := range p.Pins {
		pins[resolved(pin)] = true
	}
	for _, pin := range slices.Sorted(maps.Keys(pins)) {
		if pins[pin] {
			f.rule("(deny file-write-unlink file-write-create (literal @))", pin)
		}
	}
}

func (f *profile) addDevices(rules plan.Rules) {
	f.WriteString(deviceRules)
	for _, rule := range rules {
		if rule.Kind == plan.KindDevice {
			f.rule("(allow file-read* file-write-data file-ioctl (subpath @))", rule.Path)
		} else if rule.Access == plan.Deny && strings.HasPrefix(rule.Path, "/dev/") {
			f.rule("(deny file-read* file-write* file-write-data file-ioctl (subpath @))", rule.Path)
		}
	}
}

func (f *profile) addNetwork(p *plan.Plan) error {
	if p.HostNetwork {
		f.WriteString(networkRules + tlsRules)
		return nil
	}
	outward := slices.Sorted(maps.Keys(p.Routes.Forward))
	if p.Routes.ProxyPort != 0 {
		f.WriteString(tlsRules)
		outward = append(outward, p.Routes.ProxyPort)
	}
	for _, port := range outward {
		fmt.Fprintf(f, "(allow network-outbound (remote ip \"localhost:%d\"))\n", port)
	}
	for _, port := range slices.Sorted(maps.Keys(p.Routes.Publish)) {
		if inside := p.Routes.Publish[port]; inside != port {
			return fmt.Errorf("--publish %d:%d: on macOS the loopback is the host's, so a port keeps its number",
				port, inside)
		}
		fmt.Fprintf(f, "(allow network-bind network-inbound (local ip \"localhost:%d\"))\n", port)
	}
	return nil
}

// addSockets leaves those in the workspace closed, since a service of the host may listen there.
func (f *profile) addSockets(rules plan.Rules, scratch string) {
	f.WriteString("\n; Unix sockets: the command's own, and those that are named.\n")
	f.WriteString("(allow system-socket (socket-domain AF_UNIX))\n")
	f.rule("(allow network-bind network-inbound (local unix-socket (subpath @)))", scratch)
	f.rule("(allow network-outbound (remote unix-socket (subpath @)))", scratch)
	for _, rule := range rules {
		if rule.Kind == plan.KindSocket {
			f.rule("(allow network-outbound (remote unix-socket (subpath @)))", rule.Path)
		}
	}
}
