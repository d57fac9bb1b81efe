package backend

import (
	"fmt"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
)

// A Row says which backends provide a feature. The refusals, the notices, doctor
// and the manual all come from these.
type Row struct {
	Feature plan.Feature
	// ID names the feature in JSON, and Title to a person.
	ID, Title string

	Container, Landlock, Seatbelt, MXC Support
}

// Support says when a backend provides a feature. The zero value is never.
type Support struct {
	Provided bool
	// FromABI is the oldest version of Landlock with which it is provided.
	FromABI landlock.ABI
	// ByListener says that it is also provided wherever the supervisor has a seccomp listener.
	ByListener bool
	// ByLoopback is ByListener, but not under the host's network.
	ByLoopback bool
	// Moot says that the feature means nothing on the backend's system, and so is not missed.
	Moot bool
	// Unannounced says that a run does not tell of its lack, though the report and doctor do.
	Unannounced bool
	// Without says what follows where the feature is not provided.
	Without string
}

var (
	always = Support{Provided: true}
	moot   = Support{Provided: true, Moot: true}

	noOverlays = never("the path is read-only")
	copiesOnly = never("a tool that finds its settings by a variable or by HOME gets a copy; " +
		"another cannot read them if they hold a secret")
	noStandIns  = never("a .env or .npmrc that holds a key cannot be read, and a token in git's config can")
	movedHome   = never("HOME names another folder, with links to what is open in yours")
	noLoopback  = never("no port can be opened without --net host")
	unboundTemp = never("temporary files can fill the disk")
	noReview    = never("writes would reach the real files, so the run is refused")
)

func never(without string) Support { return Support{Without: without} }

func byListener(without string) Support { return Support{ByListener: true, Without: without} }

func (s Support) orByListener() Support {
	s.ByListener = true
	return s
}

// unannounced marks a lack that is the backend's nature, and that no user could mend.
func (s Support) unannounced() Support {
	s.Unannounced = true
	return s
}

func from(abi landlock.ABI, without string) Support {
	return Support{Provided: true, FromABI: abi, Without: without}
}

// Table has a Row for each plan.Feature, in their order.
var Table = []Row{
	{
		Feature: plan.FeatureWrites, ID: "writes", Title: "confined writes",
		Container: always, Landlock: always, Seatbelt: always, MXC: always,
	},
	{
		Feature: plan.FeatureNetwork, ID: "network", Title: "a closed network",
		Container: always, Landlock: always, Seatbelt: always, MXC: always,
	},
	{
		Feature: plan.FeatureHostSockets, ID: "host_sockets", Title: "closed host sockets",
		Container: always, Landlock: always, Seatbelt: always, MXC: always,
	},
	{
		Feature: plan.FeatureLateSockets, ID: "late_sockets", Title: "closed host sockets that are bound later",
		Container: from(landlock.ABIUnixPaths, "one outside /run and /tmp that is bound during the run can be reached"),
		Landlock:  always,
		Seatbelt:  always,
		MXC:       always,
	},
	{
		Feature: plan.FeatureAbstractSockets, ID: "abstract_sockets", Title: "closed abstract sockets under --net host",
		Container: from(landlock.ABIScopes, "those of X11 and others can be reached"),
		Landlock:  always,
		Seatbelt:  moot,
		MXC:       moot,
	},
	{
		Feature: plan.FeatureLandlock, ID: "landlock", Title: "Landlock",
		// ABI 1 forbids every rename between directories, which breaks most builds.
		Container: from(landlock.ABIRefer, "the mounts are the only wall around files"),
		Landlock:  always,
		Seatbelt:  moot,
		MXC:       moot,
	},
	{
		Feature: plan.FeatureHidden, ID: "hidden_files", Title: "denied files outside writable folders",
		Container: always, Landlock: always, Seatbelt: always, MXC: always,
	},
	{
		Feature: plan.FeatureGuards, ID: "guards", Title: "guards and denials in writable folders",
		Container: always,
		Landlock:  byListener("everything in a writable folder can be read and written"),
		Seatbelt:  always,
		MXC:       always,
	},
	{
		Feature: plan.FeatureOverlays, ID: "overlays", Title: "--cow and --cache",
		Container: always,
		Landlock:  never("the path is as writable as the folder around it"),
		Seatbelt:  noOverlays,
		MXC:       noOverlays,
	},
	{
		Feature: plan.FeatureRedaction, ID: "redaction", Title: "settings shown without their secrets",
		Container: always, Landlock: byListener(copiesOnly.Without), Seatbelt: copiesOnly, MXC: copiesOnly,
	},
	{
		Feature: plan.FeatureNames, ID: "hidden_names", Title: "hidden file names",
		Container: always,
		Landlock:  never("the home folder and the host's /tmp can be listed, though not read").unannounced(),
		Seatbelt:  always,
		MXC: never("a denied folder that leads to a granted one can be listed, " +
			"and on older builds what is added to it later can be read"),
	},
	{
		Feature: plan.FeatureModes, ID: "file_modes", Title: "protected file modes",
		Container: always,
		Landlock:  byListener("the modes, times and attributes of the caller's files can be changed anywhere"),
		Seatbelt:  always,
		MXC:       always,
	},
	{
		Feature: plan.FeatureProcesses, ID: "hidden_processes", Title: "hidden processes",
		Container: always,
		Landlock: never("the host's processes and their arguments can be listed, " +
			"and the caller's given a lower priority").unannounced(),
		Seatbelt: never("the host's processes can be listed, " +
			"and one that leaves the command's process group outlasts it"),
		MXC: always,
	},
	{
		Feature: plan.FeatureSignals, ID: "signals", Title: "confined signals",
		Container: always,
		Landlock: from(landlock.ABIScopes,
			"the caller's other processes, cordon among them, can be stopped and killed").orByListener(),
		Seatbelt: always,
		MXC:      always,
	},
	{
		Feature: plan.FeatureLoopback, ID: "loopback", Title: "a private loopback",
		Container: always, Landlock: byListener(noLoopback.Without), Seatbelt: noLoopback, MXC: noLoopback,
	},
	{
		Feature: plan.FeatureRoutes, ID: "routes", Title: "named hosts and ports",
		Container: always,
		Landlock:  byListener("the network is all or nothing"),
		Seatbelt:  always,
		MXC:       always,
	},
	{
		Feature: plan.FeatureOwnSockets, ID: "unix_sockets", Title: "usable Unix sockets",
		Container: always,
		Landlock: Support{
			Provided: true, FromABI: landlock.ABIUnixPaths, ByLoopback: true,
			Without: "only connected pairs can be made, so --allow-socket and --allow-ssh-agent cannot work",
		},
		Seatbelt: always,
		MXC:      moot,
	},
	{
		Feature: plan.FeatureOwnDevices, ID: "private_tmp", Title: "a private /tmp, /dev and IPC",
		Container: always,
		Landlock:  byListener("$TMPDIR is private, while /tmp, /dev/shm, new terminals and System V IPC are closed"),
		Seatbelt:  never("$TMPDIR is private, while /tmp is closed, and the names of semaphores are the host's"),
		MXC:       never("the temporary folder of a run that starts later can be read"),
	},
	{
		Feature: plan.FeatureRenames, ID: "renames", Title: "renames between folders",
		Container: always,
		Landlock: from(landlock.ABIRefer, "they fail with EXDEV, which mv survives and many builds do not").
			orByListener(),
		Seatbelt: always,
		MXC:      always,
	},
	{
		Feature: plan.FeatureLimits, ID: "limits", Title: "limits on memory, processes and CPUs",
		Container: always,
		Landlock:  always,
		Seatbelt:  never("only --timeout binds"),
		MXC:       always,
	},
	{
		Feature: plan.FeatureActAsOwner, ID: "root_stand_in", Title: "a powerless root in another user's workspace",
		Container: always,
		Landlock:  never("root can read every file that is not denied, and its new files are root's").unannounced(),
		Seatbelt:  never("root keeps its powers over the files that the rules grant"),
		MXC:       moot,
	},
	{
		Feature: plan.FeatureReview, ID: "review", Title: "--review",
		Container: always, Landlock: noReview, Seatbelt: noReview, MXC: noReview,
	},
	{
		Feature: plan.FeatureTmpSize, ID: "tmp_size", Title: "--tmp-size",
		Container: always, Landlock: unboundTemp, Seatbelt: unboundTemp, MXC: unboundTemp,
	},
	{
		Feature: plan.FeatureOneWay, ID: "one_way_ports", Title: "ports that open one way",
		Container: always,
		Landlock:  always,
		Seatbelt:  always,
		MXC: never("the host's loopback opens in both directions, " +
			"so its programs reach every port of the command"),
	},
	{
		Feature: plan.FeaturePins, ID: "pins", Title: "guards that no rename frees",
		Container: always,
		Landlock:  always,
		Seatbelt:  always,
		MXC:       never("nothing is known to keep a folder above a guard from being renamed"),
	},
	{
		Feature: plan.FeatureStandIns, ID: "stand_ins", Title: "stand-ins for the project's keys",
		Container: always,
		Landlock:  byListener("the keys in a .env, an .npmrc or git's config can be read"),
		Seatbelt:  noStandIns,
		MXC:       noStandIns,
	},
	{
		Feature: plan.FeatureOwnHome, ID: "own_home", Title: "a home folder of its own, in place",
		Container: always,
		Landlock:  movedHome.unannounced(),
		Seatbelt:  movedHome,
		MXC:       never("a tool cannot make its folders in yours"),
	},
}

// RowOf returns a feature's Row.
func RowOf(feature plan.Feature) Row { return Table[feature] }

// Support returns a backend's column, and whether it has one.
func (r Row) Support(name plan.Backend) (Support, bool) {
	switch name {
	case plan.Container:
		return r.Container, true
	case plan.Landlock:
		return r.Landlock, true
	case plan.Seatbelt:
		return r.Seatbelt, true
	case plan.MXC:
		return r.MXC, true
	default:
		return Support{}, false
	}
}

// Lack returns "" if a backend provides the feature on a kernel, and else why not.
func (r Row) Lack(name plan.Backend, kernel plan.Kernel) string {
	switch support, listed := r.Support(name); {
	case !listed:
		return "nothing confines the command"
	case support.ByListener && kernel.HasListener:
		return ""
	case support.ByLoopback && kernel.HasListener && !kernel.HasHostNetwork:
		return ""
	case support.ByListener && !support.Provided:
		return "without a seccomp listener, " + support.Without
	case !support.Provided:
		return fmt.Sprintf("in the %s backend %s", name, support.Without)
	case kernel.LandlockABI < support.FromABI:
		return fmt.Sprintf("without Landlock of Linux %s or later, %s", support.FromABI.Linux(), support.Without)
	default:
		return ""
	}
}
