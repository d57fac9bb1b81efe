//go:build !windows

package portable

import "log"

func launch([]string) int {
	log.Print("only Windows has a launcher")
	return 1
}
