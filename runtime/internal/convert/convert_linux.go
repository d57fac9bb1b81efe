package convert

import (
	"fmt"
	"strconv"

	"github.com/opencontainers/runc/libcontainer/configs"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

var rlimitResources = map[string]int{
	"RLIMIT_AS": unix.RLIMIT_AS, "RLIMIT_CORE": unix.RLIMIT_CORE, "RLIMIT_CPU": unix.RLIMIT_CPU,
	"RLIMIT_DATA": unix.RLIMIT_DATA, "RLIMIT_FSIZE": unix.RLIMIT_FSIZE, "RLIMIT_LOCKS": unix.RLIMIT_LOCKS,
	"RLIMIT_MEMLOCK": unix.RLIMIT_MEMLOCK, "RLIMIT_MSGQUEUE": unix.RLIMIT_MSGQUEUE, "RLIMIT_NICE": unix.RLIMIT_NICE,
	"RLIMIT_NOFILE": unix.RLIMIT_NOFILE, "RLIMIT_NPROC": unix.RLIMIT_NPROC, "RLIMIT_RSS": unix.RLIMIT_RSS,
	"RLIMIT_RTPRIO": unix.RLIMIT_RTPRIO, "RLIMIT_RTTIME": unix.RLIMIT_RTTIME,
	"RLIMIT_SIGPENDING": unix.RLIMIT_SIGPENDING, "RLIMIT_STACK": unix.RLIMIT_STACK,
}

// Rlimits converts process.rlimits, and refuses a type that Linux lacks.
func Rlimits(limits []rspec.POSIXRlimit) ([]configs.Rlimit, error) {
	var converted []configs.Rlimit
	for _, limit := range limits {
		resource, known := rlimitResources[limit.Type]
		if !known {
			return nil, fmt.Errorf("process.rlimits: unknown type %q", limit.Type)
		}
		converted = append(converted, configs.Rlimit{Type: resource, Soft: limit.Soft, Hard: limit.Hard})
	}
	return converted, nil
}

// LogLevel returns this process's log level, in the form in which libcontainer passes it to its init.
func LogLevel() string { return strconv.Itoa(int(logrus.GetLevel())) }
