// Package flags makes the kinds of flag that cordon's subcommands use, and words their errors.
package flags

import (
	"encoding"
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Value is a flag that hands each value to set, byte for byte. The library's own list
// flags split at commas and trim spaces.
func Value(name, usage string, set func(string) error, aliases ...string) cli.Flag {
	return &valueFlag{
		GenericFlag: &cli.GenericFlag{Name: name, Aliases: aliases, Usage: usage, Value: &callback{set: set}},
		names:       append([]string{name}, aliases...),
	}
}

// Hidden is a flag that only cordon's own packages pass.
func Hidden(name string, target *string) cli.Flag {
	flag := Value(name, "", Store(target)).(*valueFlag)
	flag.Hidden = true
	return flag
}

// Text is a flag whose value may be empty, as runc's may.
func Text(name, usage string, target *string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Aliases: aliases, Usage: usage, Destination: target}
}

// Switch is a flag with no value.
func Switch(name, usage string, target *bool, aliases ...string) cli.Flag {
	return newSwitch(&cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, Destination: target})
}

// Option is a Switch that leaves its target alone unless it is given, as true or as false.
func Option(name, usage string, target **bool) cli.Flag {
	return newSwitch(&cli.BoolFlag{Name: name, Usage: usage, Action: func(_ *cli.Context, on bool) error {
		*target = &on
		return nil
	}})
}

func newSwitch(f *cli.BoolFlag) cli.Flag {
	f.DisableDefaultText = true
	return &switchFlag{BoolFlag: f, names: append([]string{f.Name}, f.Aliases...)}
}

// For each flag the library asks every flag for its names, and its own Names runs a regular
// expression. These two types have the answer ready, which shortens every start.
type (
	valueFlag struct {
		*cli.GenericFlag
		names []string
	}
	switchFlag struct {
		*cli.BoolFlag
		names []string
	}
)

func (f *valueFlag) Names() []string  { return f.names }
func (f *switchFlag) Names() []string { return f.names }

// A callback is the flag.Value behind Value.
type callback struct{ set func(string) error }

// alreadySet is what the library hands back to Set for each alias of a flag. No argument can hold a NUL.
const alreadySet = "\x00"

func (*callback) String() string    { return "" }
func (*callback) Serialize() string { return alreadySet }

func (c *callback) Set(value string) error {
	switch value {
	case alreadySet:
		return nil
	case "":
		// An unset shell variable must not pass for "no rule".
		return errors.New("it is empty")
	default:
		return c.set(value)
	}
}

// Store keeps a Value flag's last value.
func Store(target *string) func(string) error {
	return func(value string) error {
		*target = value
		return nil
	}
}

// Collect keeps every value of a Value flag.
func Collect(target *[]string) func(string) error {
	return func(value string) error {
		*target = append(*target, value)
		return nil
	}
}

// CollectParsed is Collect for values of any type.
func CollectParsed[T any, S string | []byte](target *[]T, parse func(*T, S) error) func(string) error {
	return func(value string) error {
		var item T
		if err := parse(&item, S(value)); err != nil {
			return err
		}
		*target = append(*target, item)
		return nil
	}
}

// Parsed has a Value flag set a target from its text.
func Parsed(target encoding.TextUnmarshaler) func(string) error {
	return func(value string) error { return target.UnmarshalText([]byte(value)) }
}

// Width counts the words that a flag takes up on a command line. It is 0 for an unknown flag.
func Width(known []cli.Flag, word string) int {
	name, _, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
	i := slices.IndexFunc(known, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
	switch {
	case i < 0:
		return 0
	case known[i].(cli.DocGenerationFlag).TakesValue() && !hasValue:
		return 2
	default:
		return 1
	}
}
