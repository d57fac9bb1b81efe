package notice

import "github.com/cordon-sandbox/cordon/report"

// HardLinksParted lists the files that an apply replaces although they have other hard links.
func HardLinksParted(files string) report.Notice {
	return info(report.CodeChangesSkipped,
		"these are parted from their other hard links, which stay as they were: %s", files)
}
