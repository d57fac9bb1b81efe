package backend

import (
	"fmt"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
)

// A Row says which backends provide a wall. The refusals, the notices, doctor
// and the manual all come from these.
type Row struct {
	Wall plan.Wall
	// ID names the wall in JSON, and Title to a person.
	ID, Title string
	// Support leaves out the backends that have nothing to say about the wall.
	Support map[plan.Backend]Support
}

// Support says when a backend provides a wall.
type Support struct {
	FromABI landlock.ABI
	Never   bool
	// Without says what follows where it does not.
	Without string
}

func linux(inContainer, inLandlock Support) map[plan.Backend]Support {
	return map[plan.Backend]Support{plan.Container: inContainer, plan.Landlock: inLandlock}
}

var always = Support{}

func never(without string) Support { return Support{Never: true, Without: without} }

func from(abi landlock.ABI, without string) Support { return Support{FromABI: abi, Without: without} }

// Table has a Row for each plan.Wall.
var Table = []Row{
	{plan.WallWrites, "writes", "confined writes", linux(always, always)},
	{plan.WallNetwork, "network", "a closed network", linux(always, always)},
	{plan.WallHostSockets, "host_sockets", "closed host sockets", linux(always, always)},
	{plan.WallLateSockets, "late_sockets", "closed host sockets that are bound later", linux(
		from(landlock.ABIUnixPaths, "one outside /run and /tmp that is bound during the run can be reached"), always)},
	{plan.WallAbstractSockets, "abstract_sockets", "closed abstract sockets under --net host", linux(
		from(landlock.ABIScopes, "those of X11 and others can be reached"), always)},
	// ABI 1 forbids every rename between folders, which breaks most builds.
	{plan.WallLandlock, "landlock", "Landlock", linux(
		from(landlock.ABIRefer, "the mounts are the only wall around files"), always)},
	{plan.WallHidden, "hidden_files", "denied files outside writable folders", linux(always, always)},
	{plan.WallHoles, "guards", "guards and denials in writable folders", linux(
		always, never("everything in a writable folder can be read and written"))},
	{plan.WallOverlays, "overlays", "--cow and --cache", linux(
		always, never("the path is as writable as the folder around it"))},
	{plan.WallRedaction, "redaction", "settings shown without their secrets", linux(
		always, never("git, npm, pip and Go get a copy; another tool's settings cannot be read if they hold a secret"))},
	{plan.WallNames, "hidden_names", "hidden file names", linux(
		always, never("credential stores and the host's /tmp can be listed, though not read"))},
	{plan.WallModes, "file_modes", "protected file modes", linux(
		always, never("the modes, times and attributes of the caller's files can be changed anywhere"))},
	{plan.WallProcesses, "hidden_processes", "hidden processes", linux(
		always, never("the host's processes and their arguments can be listed, and the caller's given a lower priority"))},
	{plan.WallSignals, "signals", "confined signals", linux(
		always, from(landlock.ABIScopes, "the caller's other processes, cordon among them, can be stopped and killed"))},
	{plan.WallLoopback, "loopback", "a private loopback", linux(
		always, never("no port can be opened without --net host"))},
	{plan.WallRoutes, "routes", "named hosts and ports", linux(
		always, never("the network is all or nothing, since Landlock tells ports apart but not addresses"))},
	{plan.WallOwnSockets, "unix_sockets", "usable Unix sockets", linux(
		always, from(landlock.ABIUnixPaths, "only connected pairs can be made, so --allow-socket and --allow-ssh-agent cannot work"))},
	{plan.WallOwnDevices, "private_tmp", "a private /tmp, /dev and IPC", linux(
		always, never("$TMPDIR is private, while /tmp, /dev/shm, new terminals and System V IPC are closed"))},
	{plan.WallRenames, "renames", "renames between folders", linux(
		always, from(landlock.ABIRefer, "they fail with EXDEV, which mv survives and many builds do not"))},
	{plan.WallLimits, "limits", "limits on memory, processes and CPUs", linux(
		always, never("only --timeout binds"))},
	{plan.WallStandIn, "root_stand_in", "a powerless root in another user's workspace", linux(
		always, never("root can read every file that is not denied, and change its mode"))},
	{plan.WallReview, "review", "--review", linux(
		always, never("writes would reach the real files, so the run is refused"))},
}

// RowOf returns a wall's Row.
func RowOf(wall plan.Wall) Row {
	return Table[slices.IndexFunc(Table, func(row Row) bool { return row.Wall == wall })]
}

// Lack returns "" if a backend provides the wall at abi, and else why not.
func (r Row) Lack(name plan.Backend, abi landlock.ABI) string {
	switch support, listed := r.Support[name]; {
	case !listed:
		return "nothing confines the command"
	case support.Never:
		return fmt.Sprintf("in the %s backend %s", name, support.Without)
	case abi < support.FromABI:
		return fmt.Sprintf("without Landlock of Linux %s or later, %s", support.FromABI.Linux(), support.Without)
	default:
		return ""
	}
}
