package doctor

import (
	"fmt"

	"golang.org/x/sys/windows"
)

func system() string {
	version := windows.RtlGetVersion()
	return fmt.Sprintf("Windows %d.%d, build %d", version.MajorVersion, version.MinorVersion, version.BuildNumber)
}
