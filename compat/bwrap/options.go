package bwrap

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/cordon-sandbox/cordon/seccomp"
)

// The limits on a command line, with what --args adds to it.
const (
	// MaxArguments is bubblewrap's own.
	MaxArguments = 9000
	// MaxArgsSize is in bytes.
	MaxArgsSize = 16 << 20
)

// operandCounts has every option that is known.
var operandCounts = map[string]int{
	"--help": 0, "--version": 0, "--args": 1, "--seccomp": 1,
	"--unshare-all": 0, "--share-net": 0, "--new-session": 0, "--die-with-parent": 0,
	"--bind": 2, "--bind-try": 2, "--ro-bind": 2, "--ro-bind-try": 2,
	"--tmpfs": 1, "--dev": 1, "--proc": 1, "--remount-ro": 1, "--symlink": 2,
}

// An option is a flag with its operands.
type option struct {
	name     string
	operands []string
}

func (o option) String() string { return strings.Join(append([]string{o.name}, o.operands...), " ") }

// options holds a parsed command line, which is not yet compared with the host's files.
type options struct {
	open func(fd int) (io.ReadCloser, error)

	unshared, hostNetwork, dieWithParent bool
	filter                               seccomp.Program
	// steps build the file tree, in this order.
	steps []option
	// count is the number of arguments so far, with those from --args.
	count int
}

// parse returns the words that follow the options.
func (o *options) parse(words []string, inFile bool) (rest []string, err error) {
	o.count += len(words)
	if o.count > MaxArguments {
		return nil, fmt.Errorf("more than %d arguments", MaxArguments)
	}
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		name := words[0]
		count, known := operandCounts[name]
		switch {
		case name == "--":
			return words[1:], nil
		case !known:
			//nolint:staticcheck // Bubblewrap's message starts with a capital too.
			return nil, fmt.Errorf("Unknown option %s; this is cordon, which takes only those that Gemini CLI uses",
				name)
		case len(words) <= count && count == 1:
			return nil, fmt.Errorf("%s takes an argument", name)
		case len(words) <= count:
			return nil, fmt.Errorf("%s takes two arguments", name)
		case name == "--args" && inFile:
			return nil, errors.New("--args cannot be nested")
		}
		if err := o.take(option{name: name, operands: words[1 : 1+count]}); err != nil {
			return nil, err
		}
		words = words[1+count:]
	}
	return words, nil
}

func (o *options) take(given option) error {
	switch given.name {
	case "--help":
		return ErrHelp
	case "--version":
		return ErrVersion
	case "--unshare-all":
		o.unshared = true
		o.hostNetwork = false
	case "--share-net":
		o.hostNetwork = true
	case "--new-session": // Every sandbox has its own session.
	case "--die-with-parent":
		o.dieWithParent = true
	case "--args":
		return o.takeArgs(given)
	case "--seccomp":
		return o.takeFilter(given)
	default:
		o.steps = append(o.steps, given)
	}
	return nil
}

func (o *options) takeArgs(given option) error {
	data, err := o.read(given, MaxArgsSize)
	if err != nil || len(data) == 0 {
		return err
	}
	rest, err := o.parse(strings.SplitN(strings.TrimSuffix(string(data), "\x00"), "\x00", MaxArguments+1), true)
	if err == nil && len(rest) > 0 {
		return fmt.Errorf("%s: %q is no option, and the command must be on the command line", given, rest[0])
	}
	return err
}

func (o *options) takeFilter(given option) error {
	data, err := o.read(given, seccomp.MaxProgramSize)
	if err != nil {
		return err
	}
	if o.filter, err = seccomp.ParseRaw(data); err != nil {
		return fmt.Errorf("%s: %w", given, err)
	}
	if len(o.filter) == 0 {
		return fmt.Errorf("%s: the program is empty", given)
	}
	return nil
}

// read takes all from the descriptor that an option names, and closes it.
func (o *options) read(given option, limit int) ([]byte, error) {
	fd, err := strconv.ParseUint(given.operands[0], 10, 31)
	if err != nil {
		return nil, fmt.Errorf("%s: not a descriptor's number", given)
	}
	file, err := o.open(int(fd))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", given, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", given, err)
	}
	if len(data) > limit {
		return nil, fmt.Errorf("%s: more than the limit of %d bytes", given, limit)
	}
	return data, nil
}
