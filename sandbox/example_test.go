//go:build linux

package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/sandbox"
)

func Example() {
	cmd := sandbox.Command("sh", "-c", `touch /usr/x 2>/dev/null || echo "refused by the $CORDON_SANDBOX backend"`)
	output, err := cmd.Output()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(output))
	// Output: refused by the container backend
}

func ExampleCommandContext() {
	cmd := sandbox.CommandContext(context.Background(), "sleep", "60")
	cmd.Policy.Limits.Timeout = policy.Duration(100 * time.Millisecond)
	err := cmd.Run()
	fmt.Println(err, cmd.Report.Outcome, cmd.Report.ExitCode)
	// Output: timed out timeout 124
}

// Both runs end with status 125, and the error says whose failure it is.
func ExampleSetupError() {
	failing, misconfigured := sandbox.Command("sh", "-c", "exit 125"), sandbox.Command("true")
	misconfigured.Policy.Files.Write = []string{"/no/such/folder"}

	for _, cmd := range []*sandbox.Cmd{failing, misconfigured} {
		err := cmd.Run()
		if exit, ok := errors.AsType[*sandbox.ExitError](err); ok {
			fmt.Println("it ran, and exited with", exit.ExitCode())
		} else if _, ok := errors.AsType[*sandbox.SetupError](err); ok {
			fmt.Println("it never ran")
		}
	}
	// Output:
	// it ran, and exited with 125
	// it never ran
}

// What one command leaves is there for the next.
func ExampleOpen() {
	sb, err := sandbox.Open(context.Background(), sandbox.Options{IdleTimeout: time.Hour})
	if err != nil {
		log.Fatal(err)
	}
	defer sb.Close()

	for _, script := range []string{
		"sleep 60 >/dev/null & echo $! >/tmp/server",
		"kill $(cat /tmp/server) && echo it was still there",
	} {
		cmd := sb.Command("sh", "-c", script)
		cmd.Stdout = os.Stdout
		if err := cmd.Run(); err != nil {
			fmt.Println(err)
		}
	}
	// Output: it was still there
}
