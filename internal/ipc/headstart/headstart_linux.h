// These describe the process that was started, if cordon_early_pid is not 0.
extern int cordon_early_pid, cordon_early_socket;

// cordon_early_outcome is a pipe. It yields one of these bytes alone if all went well.
extern int cordon_early_outcome;
enum { CORDON_EARLY_KEEPER = 'k', CORDON_EARLY_KEEPER_AS_ROOT = 'K', CORDON_EARLY_REAPER = 'r' };
