package native

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// A tree is a Job Object, which ends its processes when cordon's handle closes.
type tree struct {
	cmd *exec.Cmd
	job windows.Handle
}

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// cpuRate is JOBOBJECT_CPU_RATE_CONTROL_INFORMATION. Its rate is in ten-thousandths of all processors.
type cpuRate struct{ flags, rate uint32 }

const enableHardCap = 0x1 | 0x4

// accounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type accounting struct {
	_      [4]int64
	_, _   uint32
	active uint32
	_      uint32
}

func startTree(cmd *exec.Cmd, limits plan.Limits) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("make a Job Object: %w", err)
	}
	t := &tree{cmd: cmd, job: job}
	if err := t.start(limits); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *tree) start(limits plan.Limits) error {
	if err := t.limit(limits); err != nil {
		return err
	}
	// The command must not start a child before it is in the job.
	t.cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	if err := t.cmd.Start(); err != nil {
		return err
	}
	if err := t.assignAndResume(); err != nil {
		// The command never ran, so how it ends does not matter.
		_ = t.cmd.Process.Kill()
		_ = t.cmd.Wait()
		return err
	}
	return nil
}

func setInformation[T any](job windows.Handle, class uint32, value *T) error {
	var pinner runtime.Pinner
	pinner.Pin(value)
	defer pinner.Unpin()
	size := uint32(unsafe.Sizeof(*value))
	if _, err := windows.SetInformationJobObject(job, class, uintptr(unsafe.Pointer(value)), size); err != nil {
		return fmt.Errorf("set the limits of a Job Object: %w", err)
	}
	return nil
}

func (t *tree) limit(limits plan.Limits) error {
	var extended windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	basic := &extended.BasicLimitInformation
	basic.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if limits.Memory > 0 {
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_JOB_MEMORY
		extended.JobMemoryLimit = uintptr(limits.Memory)
	}
	if limits.Pids > 0 {
		const launcher = 1
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_ACTIVE_PROCESS
		basic.ActiveProcessLimit = uint32(min(limits.Pids, 1<<31) + launcher)
	}
	err := setInformation(t.job, windows.JobObjectExtendedLimitInformation, &extended)
	if err != nil || limits.CPUs == 0 {
		return err
	}
	rate := min(max(10000*limits.CPUs/float64(runtime.NumCPU()), 1), 10000)
	return setInformation(t.job, windows.JobObjectCpuRateControlInformation,
		&cpuRate{flags: enableHardCap, rate: uint32(rate)})
}

func (t *tree) assignAndResume() (err error) {
	unusable := t.cmd.Process.WithHandle(func(handle uintptr) {
		if err = windows.AssignProcessToJobObject(t.job, windows.Handle(handle)); err != nil {
			err = fmt.Errorf("put the command in a Job Object: %w", err)
		} else if status, _, _ := resumeProcess.Call(handle); status != 0 {
			err = fmt.Errorf("resume the command: %w", windows.NTStatus(status))
		}
	})
	return errors.Join(unusable, err)
}

func (t *tree) wait() backend.Event {
	_ = t.cmd.Wait() // ProcessState holds the outcome.
	return backend.Event{Kind: backend.Exited, Code: t.cmd.ProcessState.ExitCode()}
}

// signal leaves Ctrl-C to the console, which sends it to all its processes. Windows has no
// gentler way than TerminateJobObject to end a process.
func (t *tree) signal(number syscall.Signal) {
	if number == syscall.SIGKILL || number == syscall.SIGTERM {
		_ = windows.TerminateJobObject(t.job, 128+uint32(number)) // If this fails, closing the job ends it.
	}
}

func (t *tree) signalFirst(number syscall.Signal) { t.signal(number) }

func (t *tree) isEmpty() bool {
	var pinner runtime.Pinner
	count := &accounting{}
	pinner.Pin(count)
	defer pinner.Unpin()
	err := windows.QueryInformationJobObject(t.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(count)), uint32(unsafe.Sizeof(*count)), nil)
	return err != nil || count.active == 0
}

func (t *tree) close() { _ = windows.CloseHandle(t.job) }
