// Reading the cgroup to size the scheduler would slow every stage of every start.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

// Cordon runs a command that nobody has reviewed, so that it can do its job in
// one directory and harm nothing else. It is also an OCI runtime.
package main

import (
	"os"

	"github.com/cordon-sandbox/cordon/internal/cli"
)

func main() { end(cli.Main(os.Args)) }
