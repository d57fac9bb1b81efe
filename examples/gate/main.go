// Gate runs each of its arguments as an agent's script, and asks on the terminal
// before any that could change something. Try: go run ./examples/gate 'ls' 'touch x'
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/cordon-sandbox/cordon/approval"
	"github.com/cordon-sandbox/cordon/policy"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, scripts []string) error {
	gate, err := approval.New(ctx, approval.Options{
		Policy: policy.Policy{
			Approval: policy.Approval{Mode: policy.ModeAutoEdit, Reject: []policy.Prefix{{"git", "push"}}},
		},
		Ask:          approval.AskOnTerminal,
		AskOnFailure: true,
	})
	if err != nil {
		return err
	}
	for _, script := range scripts {
		result, err := gate.Run(ctx, approval.Request{Args: []string{"sh", "-c", script}, Timeout: time.Minute})
		if err != nil {
			return err
		}
		fmt.Printf("[%d] %q\n", result.Metadata.ExitCode, cmp.Or(result.Metadata.Reason, result.OutputText))
		if result.Stop {
			break
		}
	}
	return nil
}
