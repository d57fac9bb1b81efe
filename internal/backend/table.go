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
	Feature plan.Feature
	// ID names the wall in JSON, and Title to a person.
	ID, Title string
	// Support leaves out the backends that have nothing to say about the wall.
	Support map[plan.Backend]Support
}

// Support says when a backend provides a wall.
type Support struct {
	FromABI landlock.ABI
	Never   bool
	// Moot says that the wall means nothing on the backend's system.
	Moot bool
	// Without says what follows where it does not.
	Without string
}

func each(inContainer, inLandlock, inSeatbelt, inMXC Support) map[plan.Backend]Support {
	return map[plan.Backend]Support{plan.Container: inContainer, plan.Landlock: inLandlock, plan.Seatbelt: inSeatbelt, plan.MXC: inMXC}
}

var (
	always, moot = Support{}, Support{Moot: true}

	noOverlays  = never("the path is read-only")
	copiesOnly  = never("git, npm, pip and Go get a copy; another tool's settings cannot be read if they hold a secret")
	noLoopback  = never("no port can be opened without --net host")
	unboundTemp = never("temporary files can fill the disk")
	noReview    = never("writes would reach the real files, so the run is refused")
)

func never(without string) Support { return Support{Never: true, Without: without} }

func from(abi landlock.ABI, without string) Support { return Support{FromABI: abi, Without: without} }

// Table has a Row for each plan.Feature.
var Table = []Row{
	{plan.FeatureWrites, "writes", "confined writes", each(always, always, always, always)},
	{plan.FeatureNetwork, "network", "a closed network", each(always, always, always, always)},
	{plan.FeatureHostSockets, "host_sockets", "closed host sockets", each(always, always, always, always)},
	{plan.FeatureLateSockets, "late_sockets", "closed host sockets that are bound later", each(
		from(landlock.ABIUnixPaths, "one outside /run and /tmp that is bound during the run can be reached"), always, always, always)},
	{plan.FeatureAbstractSockets, "abstract_sockets", "closed abstract sockets under --net host", each(
		from(landlock.ABIScopes, "those of X11 and others can be reached"), always, moot, moot)},
	// ABI 1 forbids every rename between directories, which breaks most builds.
	{plan.FeatureLandlock, "landlock", "Landlock", each(
		from(landlock.ABIRefer, "the mounts are the only wall around files"), always, moot, moot)},
	{plan.FeatureHidden, "hidden_files", "denied files outside writable folders", each(always, always, always, always)},
	{plan.FeatureGuards, "guards", "guards and denials in writable folders", each(
		always, never("everything in a writable folder can be read and written"), always, always)},
	{plan.FeatureOverlays, "overlays", "--cow and --cache", each(
		always, never("the path is as writable as the folder around it"), noOverlays, noOverlays)},
	{plan.FeatureRedaction, "redaction", "settings shown without their secrets", each(
		always, copiesOnly, copiesOnly, copiesOnly)},
	{plan.FeatureNames, "hidden_names", "hidden file names", each(
		always, never("credential stores and the host's /tmp can be listed, though not read"), always,
		never("a denied folder that leads to a granted one can be listed, and what is added to it later can be read"))},
	{plan.FeatureModes, "file_modes", "protected file modes", each(
		always, never("the modes, times and attributes of the caller's files can be changed anywhere"), always, always)},
	{plan.FeatureProcesses, "hidden_processes", "hidden processes", each(
		always, never("the host's processes and their arguments can be listed, and the caller's given a lower priority"),
		never("the host's processes can be listed, and one that leaves the command's process group outlasts it"), always)},
	{plan.FeatureSignals, "signals", "confined signals", each(
		always, from(landlock.ABIScopes, "the caller's other processes, cordon among them, can be stopped and killed"), always, always)},
	{plan.FeatureLoopback, "loopback", "a private loopback", each(
		always, noLoopback, noLoopback, noLoopback)},
	{plan.FeatureRoutes, "routes", "named hosts and ports", each(
		always, never("the network is all or nothing, since Landlock tells ports apart but not addresses"), always, always)},
	{plan.FeatureOwnSockets, "unix_sockets", "usable Unix sockets", each(
		always, from(landlock.ABIUnixPaths, "only connected pairs can be made, so --allow-socket and --allow-ssh-agent cannot work"), always, moot)},
	{plan.FeatureOwnDevices, "private_tmp", "a private /tmp, /dev and IPC", each(
		always, never("$TMPDIR is private, while /tmp, /dev/shm, new terminals and System V IPC are closed"),
		never("$TMPDIR is private, while /tmp is closed, and the names of semaphores are the host's"),
		never("the temporary folder of a run that starts later can be read"))},
	{plan.FeatureRenames, "renames", "renames between folders", each(
		always, from(landlock.ABIRefer, "they fail with EXDEV, which mv survives and many builds do not"), always, always)},
	{plan.FeatureLimits, "limits", "limits on memory, processes and CPUs", each(
		always, never("only --timeout binds"), never("only --timeout binds"), always)},
	{plan.FeatureActAsOwner, "root_stand_in", "a powerless root in another user's workspace", each(
		always, never("root can read every file that is not denied, and change its mode"), never("root keeps its powers over the files that the rules grant"), moot)},
	{plan.FeatureReview, "review", "--review", each(
		always, noReview, noReview, noReview)},
	{plan.FeatureTmpSize, "tmp_size", "--tmp-size", each(always, unboundTemp, unboundTemp, unboundTemp)},
	{plan.FeatureOneWay, "one_way_ports", "ports that open one way", each(
		always, moot, always, never("the host's loopback opens in both directions, so its programs reach every port of the command"))},
	{plan.FeaturePins, "pins", "guards that no rename frees", each(
		always, moot, always, never("nothing is known to keep a folder above a guard from being renamed"))},
}

// RowOf returns a wall's Row.
func RowOf(wall plan.Feature) Row {
	return Table[slices.IndexFunc(Table, func(row Row) bool { return row.Feature == wall })]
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
