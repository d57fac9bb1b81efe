package gitconfig

import (
	"strings"
	"sync"
)

// A Rule names keys that run no program. A key that no rule names is not inert.
type Rule struct {
	// Keys are separated by spaces. A "*" stands for any subsection, or at the end for any name.
	Keys string
	// Values says which values are inert. It is "" if all are.
	Values string
	Reason string

	accepts valueCheck
	// isPermanent says that only a new repository may lose the key.
	isPermanent bool
	namesRemote bool
}

const (
	sourceValues = "an http, git or ssh URL, or an absolute path that no sandbox can write; " +
		"in a new repository, any absolute path"
	noOptionValues = "any that does not start with a dash"
)

// Rules is the table of inert settings.
var Rules = []Rule{
	{
		Keys:   "branch.*.remote checkout.defaultRemote",
		Values: "a remote's name, a dot, or a URL that a remote could have", accepts: namesDestination,
		namesRemote: true, Reason: "They choose among remotes. Git takes any other word for a path.",
	},
	{
		Keys:   "branch.*.pushRemote remote.pushDefault",
		Values: "a remote that the run did not add, a dot, or the branch's own remote", accepts: namesPushDestination,
		namesRemote: true, Reason: "Any other would redirect the next push.",
	},
	{
		Keys: "branch.*.merge remote.*.fetch submodule.*.branch init.defaultBranch", Values: noOptionValues,
		accepts: isNoOption, Reason: "They name references.",
	},
	{
		Keys: "branch.*.description branch.*.rebase branch.autoSetupMerge branch.autoSetupRebase branch.sort " +
			"remote.*.tagOpt remote.*.prune remote.*.followRemoteHEAD remote.*.skipDefaultUpdate remote.*.skipFetchAll",
		Reason: "They describe a branch, or say what a fetch or a pull brings.",
	},
	{
		Keys: "branch.*.gh-merge-base branch.*.vscode-merge-base branch.*.github-pr-owner-number " +
			"branch.*.github-pr-base-branch branch.*.gk-merge-base branch.*.gk-merge-target " +
			"branch.*.gk-last-accessed branch.*.gk-last-modified remote.*.gh-resolved remote.*.glab-resolved " +
			"remote.*.glab-resolved-base remote.*.glab-resolved-head",
		Reason: "They are notes of gh, glab and editors, which git does not read.",
	},
	{
		Keys: "remote.*.url remote.*.pushurl", Values: "for a new remote, " + sourceValues, accepts: isSource,
		Reason: "A helper's URL runs a program, a push runs a local repository's hooks, " +
			"and a new URL for an old remote would redirect the next push.",
	},
	{
		Keys: "remote.*.mirror remote.*.push", Values: "any, in a new repository", accepts: isNewOrInherited,
		Reason: "They could make the next push send, overwrite or delete every branch.",
	},
	{
		Keys:   "remote.*.promisor remote.*.partialCloneFilter extensions.partialClone",
		Values: "any, for a remote that no sandbox can write", accepts: isOfPromisor,
		Reason: "A partial clone fetches what it lacks without being asked.",
	},
	{
		Keys: "submodule.*.url", Values: sourceValues, accepts: isSource,
		Reason: "It becomes the URL of the submodule's remote.",
	},
	{
		Keys: "submodule.*.update", Values: "checkout, rebase, merge or none",
		accepts: oneOf("checkout", "rebase", "merge", "none"), Reason: "A value that starts with ! is a command.",
	},
	{
		Keys: "submodule.active submodule.fetchJobs submodule.*.active submodule.*.ignore submodule.*.shallow " +
			"submodule.*.fetchRecurseSubmodules",
		Reason: "They choose which submodules git looks at.",
	},
	{
		Keys: "core.worktree", Values: "for a submodule, a writable folder outside every git directory",
		accepts: isWorkTree, Reason: "It says where a checkout writes.",
	},
	{
		Keys:   "user.name user.email user.useConfigOnly author.name author.email committer.name committer.email",
		Reason: "They are text in a commit.",
	},
	{
		Keys: "user.signingKey commit.gpgSign tag.gpgSign tag.forceSignAnnotated", Values: noOptionValues,
		accepts: isNoOption, Reason: "They choose whether and with which key the user's own program signs.",
	},
	{
		Keys: "core.sparseCheckout core.sparseCheckoutCone index.sparse sparse.expectFilesOutsideOfPatterns " +
			"worktree.guessRemote worktree.useRelativePaths",
		Reason: "They shape sparse checkouts and worktrees.",
	},
	{
		Keys: "extensions.worktreeConfig extensions.relativeWorktrees", Values: "true", accepts: oneOf("true"),
		isPermanent: true,
		Reason:      "Sparse checkouts and worktrees switch them on. Off, they would hide the user's settings.",
	},
	{
		Keys: "core.repositoryFormatVersion", Values: "1; in a new repository, also 0", accepts: isFormatVersion,
		isPermanent: true, Reason: "Extensions need version 1.",
	},
	{
		Keys:   "extensions.objectFormat extensions.compatObjectFormat extensions.refStorage core.sharedRepository",
		Values: "sha1, sha256, files, reftable or a mode, in a new repository", accepts: isNewFormat, isPermanent: true,
		Reason: "They say how a repository is stored, so a change would make an old one unreadable.",
	},
	{
		Keys: "core.bare", Values: "any, in a new repository", accepts: isNewOrInherited,
		Reason: "It says whether there is a work tree.",
	},
	{
		Keys: "receive.denyNonFastForwards", Values: "true", accepts: oneOf("true"), isPermanent: true,
		Reason: "A shared repository starts with it.",
	},
	{
		Keys: "core.fileMode core.symlinks core.ignoreCase core.precomposeUnicode core.hideDotFiles core.longPaths " +
			"core.fscache core.logAllRefUpdates core.autocrlf core.eol core.safecrlf core.trustctime core.checkStat",
		Reason: "They describe the file system and its line endings.",
	},
	{
		Keys: "pull.rebase pull.ff push.default push.autoSetupRemote push.followTags fetch.prune fetch.parallel " +
			"merge.ff merge.conflictStyle merge.log merge.autoStash merge.renames merge.renameLimit rebase.autoStash " +
			"rebase.autoSquash rebase.updateRefs rerere.enabled rerere.autoUpdate commit.verbose commit.cleanup " +
			"apply.whitespace core.whitespace core.commentChar format.signOff",
		Reason: "They choose among git's own ways to do a command.",
	},
	{
		Keys: "color.* color.*.* advice.* column.* core.quotePath core.abbrev diff.algorithm diff.renames " +
			"diff.renameLimit diff.colorMoved diff.context diff.mnemonicPrefix diff.noPrefix log.date log.decorate " +
			"log.follow log.abbrevCommit status.short status.branch status.showUntrackedFiles tag.sort " +
			"grep.lineNumber grep.patternType blame.date i18n.commitEncoding i18n.logOutputEncoding",
		Reason: "They shape what git prints.",
	},
	{
		Keys: "gc.auto gc.autoDetach gc.autoPackLimit gc.writeCommitGraph maintenance.auto maintenance.autoDetach " +
			"core.compression core.preloadIndex core.untrackedCache core.commitGraph core.multiPackIndex " +
			"fetch.writeCommitGraph feature.manyFiles index.version index.threads pack.threads pack.windowMemory " +
			"protocol.version http.postBuffer http.version http.lowSpeedLimit http.lowSpeedTime",
		Reason: "They tune git's speed.",
	},
	{
		Keys:   "lfs.repositoryFormatVersion lfs.*.access lfs.*.locksVerify",
		Reason: "They are what Git LFS notes about its store and a server.",
	},
}

var rulesByKey = sync.OnceValue(func() map[string]Rule {
	rules := map[string]Rule{}
	for _, rule := range Rules {
		for key := range strings.FieldsSeq(strings.ToLower(rule.Keys)) {
			rules[key] = rule
		}
	}
	return rules
})

func ruleFor(key Key) (Rule, bool) {
	section, subsection, name := key.Split()
	group := section + "."
	if subsection != "" {
		group += "*."
	} else if key.group() != group {
		return Rule{}, false
	}
	if rule, ok := rulesByKey()[group+name]; ok {
		return rule, true
	}
	rule, ok := rulesByKey()[group+"*"]
	return rule, ok
}
