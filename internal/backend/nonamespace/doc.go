// Package nonamespace is the Linux backend without namespaces: Landlock, seccomp and a
// subreaper. Without the first two, it is also how a command runs unconfined.
//
// # Method
//
// The landlock backend takes the same Plan. It has no keeper, and nsinit runs on the host as the reaper, speaking the
// same protocol. The supervisor builds the Landlock ruleset while the reaper starts, and hands it over as a
// descriptor. The reaper binds a new thread to it, starts the command from there, and lets that thread end. So it
// stays outside the domain: a command cannot signal it, and it can remove the private folder. In a named sandbox the
// thread stays, and a seccomp filter keeps signals from it. The supervisor is a subreaper too.
//
// explain and --print-spec find their backend by building an empty sandbox.
//
// # What a command can notice
//
//   - A refusal gives Permission denied, where a mount gives Read-only file system.
//   - Hidden files. If a writable folder holds a denied file or one with stand-ins, cordon performs every open, which
//     costs a little. ls shows such a file's real size, and the names in a denied folder. A second thread that swaps
//     a path can execute a denied program there.
//   - A draft of a guarded setting can be read, but ls sees your file. So that git adds it whole, it takes your
//     file's place once git writes its index, until it is held. A withheld key of git's config does not apply inside,
//     unless cordon sees the command's reads for another reason.
//   - /tmp, /var/tmp and /dev/shm** are the host's. A command makes its own entries there, reaches no other, and
//     leaves none. A name that someone else has is refused. Beyond 6 folders and 10 files at a time, and in /dev/shm,
//     an entry is a link into $TMPDIR, which is private. Copying such a link as a link, as cp -a does, is refused.
//   - Terminals and System V objects are the sandbox's own. Opening a terminal does not make it the controlling one;
//     TIOCSCTTY does. POSIX message queues and chattr are refused.
//   - A signal whose handler lacks SA_RESTART can fail a call that cordon performs with EINTR, and that has then done
//     nothing. Before Linux 5.19, any signal can make one happen twice. PR_SET_DUMPABLE succeeds, and does nothing.
//   - Caches are moved by their variables into the workspace's kept folder, and start empty; under --discard-cache
//     they last for one run. Go still finds the host's modules, through GOPROXY. With --net host it does so only if
//     you have set GOPROXY, and after that proxy fails.
//   - HOME** names the workspace's own home.
//   - A read-only folder that holds a denied path is granted entry by entry. So a file that appears directly in it
//     during the run, or replaces one there, cannot be read. The folders above a --deny folder cannot be listed.
//   - Root has no capabilities. Where another user owns the workspace or a --write path, it keeps CAP_DAC_OVERRIDE
//     and CAP_FOWNER, its new files are root's, and the credential stores of that user and in /home are denied too.
//   - More system calls fail, among them any chmod to a set-user-ID mode.
//   - Strays are ended by a subreaper, or by cordon if that is killed. If both are killed at once they live on,
//     confined, and the private folder stays.
package nonamespace
