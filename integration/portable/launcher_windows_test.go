package portable

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// launch stands in for wxc-exec. It restricts nothing, and leaves the command's children to cordon.
func launch(args []string) int {
	if args[0] == "--probe" {
		fmt.Println(`{"tier":"base-container","needsDaclAugmentation":false,` +
			`"probes":{"baseContainerSupportsDenyPaths":true}}`)
		return 0
	}
	var config struct {
		Process struct {
			CommandLine, Cwd string
			Env              []string
		}
	}
	text, err := os.ReadFile(args[1])
	if err == nil {
		err = json.Unmarshal(text, &config)
	}
	if err != nil {
		log.Fatal(err)
	}
	p := config.Process
	cmd := &exec.Cmd{
		Path:        strings.Split(p.CommandLine, `"`)[1],
		Dir:         p.Cwd,
		Env:         p.Env,
		SysProcAttr: &syscall.SysProcAttr{CmdLine: p.CommandLine},
		Stdin:       os.Stdin,
		Stdout:      os.Stdout,
		Stderr:      os.Stderr,
	}
	err = cmd.Run()
	if cmd.ProcessState == nil {
		log.Fatal(err)
	}
	return cmd.ProcessState.ExitCode()
}
