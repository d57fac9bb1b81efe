package mxc

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// maxBytes bounds a config.
const maxBytes = 16 << 20

// A host has all that a config depends on besides the Plan.
type host struct {
	id, scratch, systemRoot string
	// preview lets the paths of another system pass.
	preview  bool
	children func(dir string) ([]string, error)
	features
}

// features are those that only some builds of Windows have, by the names in the launcher's answer.
type features struct {
	DeniesPaths     bool `json:"baseContainerSupportsDenyPaths"`
	EnumeratesPaths bool `json:"baseContainerSupportsEnumeratePaths"`
	OpensLoopback   bool `json:"baseContainerSupportsIngressHostLoopbackAllow"`
}

// config follows MXC's contract 1.0.0, which takes no null.
type config struct {
	Version     string `json:"version"`
	Containment string `json:"containment"`
	ContainerID string `json:"containerId"`
	Process     struct {
		CommandLine string `json:"commandLine"`
		Dir         string `json:"cwd"`
		// Env is never left out, which would mean the user's whole environment.
		Env []string `json:"env"`
	} `json:"process"`
	Files   files   `json:"filesystem"`
	Network network `json:"network"`
	UI      struct {
		Disable bool `json:"disable"`
	} `json:"ui"`
	Fallback struct {
		EditACLs bool `json:"allowDaclMutation"`
	} `json:"fallback"`
	Container struct {
		Capabilities []string `json:"capabilities"`
		UI           struct {
			Isolation string `json:"isolation"`
		} `json:"ui"`
		Files struct {
			Enumerate []string `json:"enumeratePaths"`
		} `json:"filesystem,omitzero"`
	} `json:"processContainer"`
}

type verdict string

const (
	allow verdict = "allow"
	deny  verdict = "deny"
)

type network struct {
	Egress struct {
		Default verdict `json:"default"`
		Allow   []route `json:"allow,omitempty"`
	} `json:"egress"`
	Ingress struct {
		Default      verdict `json:"default"`
		HostLoopback verdict `json:"hostLoopback"`
	} `json:"ingress"`
}

type route struct {
	To    []destination `json:"to"`
	Ports []port        `json:"ports"`
}

type destination struct {
	CIDR string `json:"cidr"`
}

type port struct {
	Protocol string `json:"protocol"`
	Number   uint16 `json:"port"`
}

func (h host) encode(p *plan.Plan, command backend.Command) (_ []byte, err error) {
	c := config{Version: "1.0.0", Containment: "processcontainer", ContainerID: h.id}
	// PowerShell starts only with these, and with the user interface on.
	c.Container.Capabilities = []string{"registryRead"}
	c.Container.UI.Isolation = "desktop"
	variables, err := h.environment(p, command.Env)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		c.Process.Env = append(c.Process.Env, variables[name])
	}
	if c.Process.CommandLine, err = commandLine(command.Args); err != nil {
		return nil, err
	}
	if c.Process.Dir, err = h.clean(command.Dir); err != nil {
		return nil, err
	}
	_, temp, _ := strings.Cut(variables["TEMP"], "=")
	_, tmp, _ := strings.Cut(variables["TMP"], "=")
	if c.Files, err = h.files(p.Rules, temp, tmp); err != nil {
		return nil, err
	}
	c.Container.Files.Enumerate = c.Files.enumerate
	if c.Network, err = h.networkOf(p); err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(c, "", "  ")
	if len(text) > maxBytes {
		return nil, fmt.Errorf("the config for MXC is larger than %d MiB; "+
			"name folders in place of the files in them", maxBytes>>20)
	}
	return append(text, '\n'), err
}

// environment returns NAME=VALUE by upper-case name. The last spelling of a name wins,
// unless the user set an earlier one.
func (h host) environment(p *plan.Plan, env []string) (map[string]string, error) {
	// Nothing starts without the first two.
	variables := map[string]string{
		"SYSTEMROOT":   "SystemRoot=" + h.systemRoot,
		"LOCALAPPDATA": "LOCALAPPDATA=" + h.scratch,
		"TEMP":         "TEMP=" + h.scratch,
		"TMP":          "TMP=" + h.scratch,
	}
	given := map[string]bool{}
	for _, entry := range env {
		name, _, isSet := strings.Cut(entry, "=")
		key := strings.ToUpper(name)
		switch {
		case name == "", !isSet, key == LauncherVariable, given[key]:
			// An entry with no name is a drive's working directory.
		case !utf8.ValidString(entry), strings.Contains(entry, "\x00"):
			return nil, fmt.Errorf("the variable %q is not Unicode text", name)
		default:
			variables[key] = entry
			given[key] = slices.Contains(p.Given, name)
		}
	}
	return variables, nil
}

func (h host) networkOf(p *plan.Plan) (n network, err error) {
	if p.HostNetwork {
		n.Egress.Default, n.Ingress.Default, n.Ingress.HostLoopback = allow, allow, deny
		if h.OpensLoopback {
			n.Ingress.HostLoopback = allow
		}
		return n, nil
	}
	n.Egress.Default, n.Ingress.Default, n.Ingress.HostLoopback = deny, deny, deny
	for outside, inside := range p.Routes.Publish {
		if outside != inside {
			return n, fmt.Errorf("--publish %d:%d: on Windows the loopback is the host's, so a port keeps its number",
				outside, inside)
		}
	}
	numbers := slices.Sorted(maps.Keys(p.Routes.Forward))
	if p.Routes.LeadsToHosts() {
		numbers = append(numbers, p.Routes.ProxyPort)
	}
	outward := route{To: []destination{{CIDR: "127.0.0.1/32"}, {CIDR: "::1/128"}}}
	for _, number := range numbers {
		if number == 0 {
			return n, fmt.Errorf("a network through a proxy needs a port of its own, and %d is none", number)
		}
		outward.Ports = append(outward.Ports, port{Protocol: "tcp", Number: number})
	}
	if len(numbers) > 0 {
		n.Egress.Allow = []route{outward}
	}
	if len(numbers)+len(p.Routes.Publish) == 0 {
		return n, nil
	}
	if !h.OpensLoopback {
		return n, errors.New("named hosts and ports need the host's loopback, which this build of Windows " +
			"cannot open to a sandbox; update it, or use --net host")
	}
	n.Ingress.HostLoopback = allow
	return n, nil
}
