//go:build linux

// Bench measures cordon beside its peers. Every figure is a ratio within one
// interleaved run, so that a busy machine slows all contenders alike.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
)

// A benchmark prints its own results.
type benchmark struct {
	name string
	run  func(*bench) error
}

var benchmarks = []benchmark{
	{"start", start},
	{"stages", stages},
	{"work", work},
	{"tree", tree},
	{"scale", scale},
	{"review", review},
	{"undo", undo},
	{"memory", memory},
	{"named", named},
	{"sdk", sdk},
	{"denials", denials},
	{"bundle", bundle},
	{"network", network},
	{"secrets", secrets},
	{"loopback", loopback},
}

func main() {
	cordon := flag.String("cordon", "bin/cordon", "the binary to measure")
	runc := flag.String("runc", "runc", "the runc to compare with")
	peers := flag.String("peers", "", "the `directory` in which npm installed Codex and srt")
	rounds := flag.Int("rounds", 200, "how often each contender runs")
	only := flag.String("only", "", "run the benchmarks whose name matches this `pattern`")
	flag.Parse()
	log.SetFlags(0)
	if flag.Arg(0) == clientArgument {
		if err := runClient(flag.Arg(1)); err != nil {
			log.Fatalf("bench: %.500v", err)
		}
		return
	}
	if flag.Arg(0) == namedArgument {
		if err := runNamed(*cordon, *rounds); err != nil {
			log.Fatal("bench: ", err)
		}
		return
	}
	if err := run(*cordon, *runc, *peers, *rounds, *only); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(cordon, runc, peers string, rounds int, only string) error {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	b, err := newBench(cordon, max(rounds, 1))
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.top)
	b.runc = runc
	b.peers = peers
	for _, benchmark := range benchmarks {
		if !chosen.MatchString(benchmark.name) {
			continue
		}
		if err := benchmark.run(b); err != nil {
			return fmt.Errorf("%s: %w", benchmark.name, err)
		}
		fmt.Println()
	}
	return nil
}
