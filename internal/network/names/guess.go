package names

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

const webPort = 443

// usualPorts holds those of some schemes, and of programs that speak one protocol.
var usualPorts = map[string]uint16{
	"http": webPort, "https": webPort, "ws": webPort, "wss": webPort,
	"ssh": 22, "git+ssh": 22, "scp": 22, "sftp": 22, "git": 9418,
	"postgres": 5432, "postgresql": 5432, "psql": 5432, "pg_dump": 5432, "mysql": 3306, "mariadb": 3306,
	"redis": 6379, "rediss": 6379, "redis-cli": 6379, "mongodb": 27017, "mongosh": 27017, "amqp": 5672,
}

// GuessPort returns the port that a lookup of name is probably for. lists are command lines and environments,
// and the first that tells a port decides.
func GuessPort(name string, lists [][]string) uint16 {
	mention := regexp.MustCompile(
		`(?i)(?:([a-z+]+)://(?:[^/@\s]*@)?|^|[^\w.-])` + regexp.QuoteMeta(name) + `(?::(\d+))?(?:$|[^\w.-])`)
	for _, words := range lists {
		for i, word := range words {
			found := mention.FindStringSubmatch(word)
			if found == nil {
				continue
			}
			scheme, written := strings.ToLower(found[1]), found[2]
			if port := cmp.Or(parsePort(written), usualPorts[scheme], portInCommand(words, i)); port != 0 {
				return port
			}
		}
	}
	return webPort
}

// portInCommand returns the port that a command line gives the host at an index, or 0.
func portInCommand(words []string, host int) uint16 {
	for i, word := range words {
		value, hasValue := strings.CutPrefix(word, "--port=")
		if !hasValue && i > 0 && (i-1 == host || slices.Contains([]string{"-p", "-P", "--port"}, words[i-1])) {
			hasValue = true
		}
		if port := parsePort(value); hasValue && port != 0 {
			return port
		}
	}
	// Git is a scheme, and as a program it leaves the connection to another.
	if program := filepath.Base(words[0]); program != "git" {
		return usualPorts[program]
	}
	return 0
}

func parsePort(text string) uint16 {
	port, _ := hostrule.ParsePort(text) // With an error, it is 0.
	return port
}
