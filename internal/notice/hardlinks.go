package notice

import (
	"fmt"

	"github.com/cordon-sandbox/cordon/report"
)

// LinksSeparated says how many hard links were replaced by copies, and how much space those take.
func LinksSeparated(files, bytes int64) report.Notice {
	const mebibyte = 1 << 20
	what := fmt.Sprintf("%d hard links to files outside the writable folders by copies", files)
	if files == 1 {
		what = "a hard link to a file outside the writable folders by a copy"
	}
	return info(report.CodeLinksSeparated, "replaced %s (%d MiB more on disk), so that no write reaches outside",
		what, (bytes+mebibyte-1)/mebibyte)
}
