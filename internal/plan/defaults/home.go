package defaults

// ClosedDirs hold people's files, and are closed like the home directory. A Path may be a glob.
var ClosedDirs = []Entry{
	{Path: "/home", Reason: "other users' homes"},
	{Path: "/root", Reason: "another user's home"},
	{Path: "/Users", Reason: "other users' homes"},
	{Path: "$SYSTEMDRIVE/Users", Reason: "other users' homes"},
	{Path: "/media", Reason: "removable disks"},
	{Path: "/run/media", Reason: "removable disks"},
	{Path: "/Volumes", Reason: "removable disks"},
	{Path: "/mnt/[a-z]/Users", Reason: "Windows' profiles"},
	{Path: "/mnt/wslg/distro", Reason: "a second view of the home folders"},
	{Path: "/sysroot/ostree/deploy", Reason: "a second view of the home folders"},
}

// BaseDirs hold the directories of many tools. None is ever opened for the sake of one tool, and each
// is closed even if a variable or a link takes it out of the home directory.
var BaseDirs = []string{"$XDG_CONFIG_HOME", "$XDG_DATA_HOME", "$XDG_STATE_HOME"}

// ToolFiles are the patterns of the hidden files that tools keep for themselves in a home directory.
// A sandbox has its own, as it has of every hidden directory.
var ToolFiles = []string{
	".*history*", ".viminfo*", ".lesshs*", ".zcompdump*", ".wget-hsts", ".rnd", ".z", ".v8flags*", ".babel.*",
	".flutter*", ".nuxtrc", ".angular-config.json", ".yarnrc", ".claude.json*", ".*.lock",
}
