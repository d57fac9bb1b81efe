//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// stages tells when each step of a start is reached, by the debug log.
func stages(b *bench) error {
	for _, backend := range []string{"container", "landlock"} {
		reached := map[string][]time.Duration{}
		for range b.rounds {
			if err := b.logStart(backend, reached); err != nil {
				return err
			}
		}
		type step struct {
			name string
			at   time.Duration
		}
		var steps []step
		for name, times := range reached {
			slices.Sort(times)
			steps = append(steps, step{name, times[len(times)/2]})
		}
		slices.SortFunc(steps, func(a, b step) int { return int(a.at - b.at) })
		fmt.Printf("One start in the %s backend, with its debug log: medians of %d\n", backend, b.rounds)
		for _, s := range steps {
			fmt.Printf("%6.2f ms  %s\n", s.at.Seconds()*1000, s.name)
		}
	}
	return nil
}

func (b *bench) logStart(backend string, reached map[string][]time.Duration) error {
	var log bytes.Buffer
	cmd := b.command(b.cordon, "--backend", backend, "--quiet", "--debug", "--log-format", "json", "--", "true")
	cmd.Stderr = &log
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, &log)
	}
	reached["cordon has ended"] = append(reached["cordon has ended"], time.Since(began))
	for decoder := json.NewDecoder(&log); decoder.More(); {
		var line struct {
			Msg  string
			Time time.Time
		}
		if err := decoder.Decode(&line); err != nil {
			return err
		}
		if step, isStep := strings.CutPrefix(line.Msg, "step: "); isStep {
			reached[step] = append(reached[step], line.Time.Sub(began))
		}
	}
	return nil
}
