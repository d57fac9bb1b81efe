// This program, in a module of its own, runs its arguments through package sandbox or package approval.
package main

import (
	"context"
	"log"
	"os"

	"github.com/cordon-sandbox/cordon/approval"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/sandbox"
)

func main() {
	ctx, args := context.Background(), os.Args[2:]
	if os.Args[1] == "sandbox" {
		if output, err := sandbox.CommandContext(ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
			log.Fatalf("%v: %s", err, output)
		}
		return
	}
	gate, err := approval.New(ctx,
		approval.Options{Policy: policy.Policy{Approval: policy.Approval{Mode: policy.ModeNever}}})
	if err != nil {
		log.Fatal(err)
	}
	if result, err := gate.Run(ctx, approval.Request{Args: args}); err != nil || result.Metadata.ExitCode != 0 {
		log.Fatalf("%+v: %v", result, err)
	}
}
