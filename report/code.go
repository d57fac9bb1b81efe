package report

import "errors"

// A Code names a kind of error or notice. Unlike the text that comes with it, a code
// never changes. Later releases add codes, so a program must expect unknown ones.
type Code string

// The codes of errors.
const (
	// CodeFailed means that cordon failed in a way that has no code of its own.
	CodeFailed Code = "failed"
	// CodeBadRequest means that the command line or the control message is malformed.
	CodeBadRequest Code = "bad_request"
	// CodeBadPolicy means that the policy cannot be read, or cannot be resolved on this host.
	CodeBadPolicy Code = "bad_policy"
	// CodeUnenforceable means that the backend cannot enforce one of the policy's rules.
	CodeUnenforceable Code = "unenforceable"
	// CodeNoBackend means that the host refuses every backend that was tried.
	CodeNoBackend Code = "no_backend"
	// CodeNotFound means that the sandbox has no such program.
	CodeNotFound Code = "not_found"
	// CodeNotExecutable means that the program cannot be executed.
	CodeNotExecutable Code = "not_executable"
	// CodeNoDirectory means that the working folder cannot be entered.
	CodeNoDirectory Code = "no_directory"
	// CodeNoTerminal means that the sandbox cannot open a pseudo-terminal.
	CodeNoTerminal Code = "no_terminal"
	// CodeLimitReached means that the limit on memory or processes leaves no room for the command.
	CodeLimitReached Code = "limit_reached"
	// CodeOutputLost means that some of the command's output could not be written.
	CodeOutputLost Code = "output_lost"
	// CodeGuardLost means that a guard could not be kept, so cordon ended or refused the command.
	CodeGuardLost Code = "guard_lost"
	// CodeSandboxKilled means that one of cordon's own processes was killed, and the command with it.
	CodeSandboxKilled Code = "sandbox_killed"
	// CodeSandboxEnded means that the named sandbox has ended, or is ending.
	CodeSandboxEnded Code = "sandbox_ended"
	// CodeNoSandbox means that no sandbox has that name.
	CodeNoSandbox Code = "no_sandbox"
	// CodeNameTaken means that a sandbox with that name is up already.
	CodeNameTaken Code = "name_taken"
	// CodeUnreachable means that the named sandbox is closed to the caller.
	CodeUnreachable Code = "unreachable"
	// CodeVersionMismatch means that the two sides are releases of cordon that cannot talk to each other.
	CodeVersionMismatch Code = "version_mismatch"
	// CodeNothingToUndo means that no run is left which an undo could take back.
	CodeNothingToUndo Code = "nothing_to_undo"
	// CodeUndoConflict means that nothing was undone, since files have changed after the run.
	CodeUndoConflict Code = "undo_conflict"
)

// An Error is an error with a Code.
type Error struct {
	Code Code
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Is makes errors.Is match any two errors that have the same Code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// WithCode gives err a Code. It returns nil if err is nil.
func WithCode(code Code, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Code: code, Err: err}
}

// CodeOf returns the outermost Code in err's chain, or CodeFailed if there is none.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return CodeFailed
}
