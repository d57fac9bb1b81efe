//go:build cgo

package container

import (
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/report"
)

func gitNotices(news private.GitNews) (notices []report.Notice) {
	if len(news.InHistory) > 0 {
		notices = append(notices, notice.DeniedInHistory(rawtext.Convert[string](news.InHistory)))
	}
	for _, failure := range news.Failures {
		notices = append(notices, notice.GitSeesDenials(string(failure.Top), string(failure.Why)))
	}
	return notices
}
