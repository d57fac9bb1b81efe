package supervisor

import (
	"errors"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/report"
)

// A Recorder builds one report. Only one goroutine may use it at a time.
type Recorder struct {
	*report.Report
	// Progress, if set, is told how many bytes of a restore point are stored, of how many, and then 0 of 0.
	// Any goroutine may call it.
	Progress func(done, total int64)
	show     func(report.Notice)
	began    time.Time
}

// NewRecorder starts a report. show, if set, is given each notice as soon as it is recorded.
func NewRecorder(show func(report.Notice)) *Recorder {
	return &Recorder{Report: report.New(), show: show, began: time.Now()}
}

// Notice records notices, and shows those that have not been shown.
func (rec *Recorder) Notice(notices ...report.Notice) {
	rec.AddNotices(notices...)
	if rec.show == nil {
		return
	}
	for _, n := range notices {
		if !n.Live {
			rec.show(n)
		}
	}
}

// Adopt takes over the report that another process made, and shows its notices.
func (rec *Recorder) Adopt(other *report.Report) {
	*rec.Report = *other
	rec.Notices, rec.NoticeDetails = []string{}, []report.Notice{}
	rec.Notice(other.NoticeDetails...)
}

// Finish completes the report. err is that of a Runner, or of any other request.
// A request that worked and ran no command counts as one that exited with 0.
func (rec *Recorder) Finish(err error) *report.Report {
	interrupted, isInterrupted := errors.AsType[Interrupted](err)
	switch {
	case isInterrupted:
		rec.EndBySignal(int(interrupted.Signal))
	case err != nil:
		rec.Fail(report.StatusOf(err), err)
	case rec.Outcome == "":
		rec.Outcome = report.Exited
	}
	rec.DurationSeconds = time.Since(rec.began).Seconds()
	return rec.Report
}

// recordStatus adds what the sandbox has to say after a command. Its OOMKills count from the command's start.
func (rec *Recorder) recordStatus(status backend.Status) {
	rec.Notice(status.Notices...)
	if status.Err != nil {
		rec.SetError(status.Err)
	}
	if status.OOMKills == 0 {
		return
	}
	rec.Notice(notice.OOMKill())
	if rec.ExitCode == 0 || rec.Outcome == report.Timeout {
		return
	}
	rec.Outcome = report.OOM
	if status.Err == nil {
		rec.Error, rec.Code = "", "" // The limit explains a sandbox that died.
	}
}
