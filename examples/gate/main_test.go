//go:build linux

package main

import (
	"context"
	"fmt"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

func TestMain(m *testing.M) { testhost.InWorkspace(m) }

func Example() {
	const addNote = "apply_patch <<EOF\n*** Begin Patch\n*** Add File: note\n+hi\n*** End Patch\nEOF"
	fmt.Println(run(context.Background(), []string{addNote, "cat note", "git push"}))
	// Output:
	// [0] "Success. Updated the following files:\nA note\n"
	// [0] "hi\n"
	// [125] "a rule rejects git push"
	// <nil>
}
