package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"
)

// valueFlag is a flag that hands each value to set, byte for byte. The
// library's own list flags split at commas and trim spaces.
func valueFlag(name, usage string, set func(string) error, aliases ...string) cli.Flag {
	return &namedValue{&cli.GenericFlag{Name: name, Aliases: aliases, Usage: usage, Value: &callback{set: set}}, append([]string{name}, aliases...)}
}

// For each flag the library asks every flag for its names, and its own answer
// runs a regular expression. These two have the answer ready.
type (
	namedValue struct {
		*cli.GenericFlag
		names []string
	}
	namedSwitch struct {
		*cli.BoolFlag
		names []string
	}
)

func (f *namedValue) Names() []string  { return f.names }
func (f *namedSwitch) Names() []string { return f.names }

func withNames(f *cli.BoolFlag) cli.Flag {
	f.DisableDefaultText = true
	return &namedSwitch{f, append([]string{f.Name}, f.Aliases...)}
}

// hiddenFlag is for cordon's own libraries to pass.
func hiddenFlag(name string, target *string) cli.Flag {
	flag := valueFlag(name, "", store(target)).(*namedValue)
	flag.Hidden = true
	return flag
}

func textFlag(name, usage string, target *string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Aliases: aliases, Usage: usage, Destination: target}
}

func switchFlag(name, usage string, target *bool, aliases ...string) cli.Flag {
	return withNames(&cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, Destination: target})
}

type callback struct{ set func(string) error }

// echo is what the library hands back to Set for each alias of a flag. No
// argument can hold a NUL.
const echo = "\x00"

func (*callback) String() string    { return "" }
func (*callback) Serialize() string { return echo }

func (c *callback) Set(value string) error {
	switch value {
	case echo:
		return nil
	case "":
		// An unset shell variable must not pass for "no rule".
		return errors.New("it is empty")
	default:
		return c.set(value)
	}
}

func store(target *string) func(string) error {
	return func(value string) error {
		*target = value
		return nil
	}
}

func collect(target *[]string) func(string) error {
	return func(value string) error {
		*target = append(*target, value)
		return nil
	}
}

func collectParsed[T any, Text string | []byte](target *[]T, parse func(*T, Text) error) func(string) error {
	return func(value string) error {
		var item T
		err := parse(&item, Text(value))
		if err == nil {
			*target = append(*target, item)
		}
		return err
	}
}

func parsed(unmarshal func([]byte) error) func(string) error {
	return func(value string) error { return unmarshal([]byte(value)) }
}

// optionFlag sets a switch of a Policy, also to false.
func optionFlag(name, usage string, target **bool) cli.Flag {
	return withNames(&cli.BoolFlag{Name: name, Usage: usage, Action: func(_ *cli.Context, on bool) error {
		*target = &on
		return nil
	}})
}

func onUsageError(c *cli.Context, err error, _ bool) error {
	return usageError(err, c.Command.HelpName, c.Command.Flags)
}

// usageError words an error of Go's flag package as cordon spells its flags.
func usageError(err error, command string, known []cli.Flag) error {
	message := err.Error()
	if name, found := strings.CutPrefix(message, "flag provided but not defined: -"); found {
		if message = "unknown flag " + dashed(name); nearest(name, flagNames(known)) != "" {
			return fmt.Errorf("%s; did you mean %s?", message, dashed(nearest(name, flagNames(known))))
		}
	} else if name, found := strings.CutPrefix(message, "flag needs an argument: -"); found {
		message = dashed(name) + " needs a value"
	} else if match := regexp.MustCompile(`(?s)^invalid value ".*" for flag -([\w-]+): (.*)`).FindStringSubmatch(message); match != nil {
		message = dashed(match[1]) + ": " + match[2]
	}
	return fmt.Errorf("%s; see `%s --help`", message, command)
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
