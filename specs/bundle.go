package specs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
)

// ConfigName is the spec's name in a bundle.
const ConfigName = "config.json"

// ErrNoSpec is what LoadBundle gives for a missing file.
var ErrNoSpec = errors.New("no such file")

// A Bundle is a spec and its file. Relative paths in it start at the file's directory.
type Bundle struct {
	*Spec
	// Path is absolute.
	Path string
}

// Dir returns the bundle's directory.
func (b *Bundle) Dir() string { return filepath.Dir(b.Path) }

// LoadBundle reads a spec file, and checks what can be checked without running it.
func LoadBundle(file string) (*Bundle, error) {
	spec, err := Load(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; `cordon spec` writes one", file, ErrNoSpec)
	}
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	bundle := &Bundle{Spec: spec, Path: absolute}
	if err := bundle.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return bundle, nil
}

func (b *Bundle) check() error {
	if err := b.Process.Check(); err != nil {
		return err
	}
	if b.Root == nil || b.Root.Path == "" {
		return errors.New("root.path is missing; it names the folder that becomes the container's root")
	}
	rootfs := b.Root.Path
	if !filepath.IsAbs(rootfs) {
		rootfs = filepath.Join(b.Dir(), rootfs)
	}
	info, err := os.Stat(rootfs)
	if err != nil {
		return fmt.Errorf("root.path: %w", err)
	}
	if !info.IsDir() {
		return fmt.Errorf("root.path: %s is not a folder", rootfs)
	}
	return nil
}

// LoadProcess reads a file that holds just a process, as `exec --process` takes.
func LoadProcess(file string) (*Process, error) {
	return loadPart[Process](file)
}

// LoadResources reads a file that holds just resources, as `update --resources` takes.
func LoadResources(file string) (*rspec.LinuxResources, error) {
	return loadPart[rspec.LinuxResources](file)
}

func loadPart[T any](file string) (*T, error) {
	text, err := textfile.Read(file, MaxSize)
	if err != nil {
		return nil, err
	}
	part := new(T)
	if err := textfile.UnmarshalJSON(text, part); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return part, nil
}

// Check says what keeps a process from being run.
func (p *Process) Check() error {
	switch {
	case p == nil:
		return errors.New("process is missing")
	case len(p.Args) == 0:
		return errors.New("process.args is empty; it names the program to run")
	case !path.IsAbs(p.Cwd):
		return fmt.Errorf("process.cwd is %q, and must be an absolute path", p.Cwd)
	case p.Landlock != nil && !p.NoNewPrivileges:
		return errors.New("process.landlock needs process.noNewPrivileges to be true")
	default:
		return nil
	}
}

// AddCapabilities grants more capabilities. The inheritable set never grows
// (CVE-2022-29162), and the ambient one only where there is an inheritable set.
func (p *Process) AddCapabilities(names []string) {
	if len(names) == 0 {
		return
	}
	if p.Capabilities == nil {
		p.Capabilities = &rspec.LinuxCapabilities{}
	}
	c := p.Capabilities
	c.Bounding = append(c.Bounding, names...)
	c.Permitted = append(c.Permitted, names...)
	c.Effective = append(c.Effective, names...)
	if c.Inheritable != nil {
		c.Ambient = append(c.Ambient, names...)
	}
}
