//go:build linux && cgo

package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

const generatedNote = "# make docs writes this from the code.\n"

const bashScript = generatedNote + `
_cordon() {
	local word=${COMP_WORDS[COMP_CWORD]} verb=${COMP_WORDS[1]} offered='' i
	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		elif ((i + 1 == COMP_CWORD)); then
			mapfile -t COMPREPLY < <(compgen -c -- "$word")
		fi
		return
	done
	if [[ $word == -* ]]; then
		[[ $verb == -* ]] && verb=sandbox
		case "$verb ${COMP_WORDS[2]-}" in
%s		esac
	elif ((COMP_CWORD == 1)); then
		offered='%s'
	elif ((COMP_CWORD == 2)); then
		case $verb in
%s		esac
	fi
	mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$word")
}
complete -o default -F _cordon cordon
`

const zshScript = "#compdef cordon\n" + generatedNote + `
local -a verbs flags
local dashes=${words[(i)--]} verb=$words[2]
if (( dashes < CURRENT )); then
	shift $dashes words
	(( CURRENT -= dashes ))
	_normal
	return
fi
if [[ $PREFIX == -* ]]; then
	[[ $verb == -* ]] && verb=sandbox
	case "$verb $words[3]" in
%s	esac
	_describe flag flags
	return
fi
case "$CURRENT $verb" in
%s*) _files; return ;;
esac
_describe verb verbs
`

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// casePattern matches a subcommand and the word after it.
func casePattern(v subcommandDoc) string {
	if strings.Contains(v.name, " ") {
		return singleQuoted(v.name)
	}
	return singleQuoted(v.name+" ") + "*"
}

// innerFirst puts `cache list` before `cache`, which would match it too.
func innerFirst() (docs []subcommandDoc) {
	for _, inner := range []bool{true, false} {
		for _, v := range allSubcommandDocs() {
			if strings.Contains(v.name, " ") == inner {
				docs = append(docs, v)
			}
		}
	}
	return docs
}

func TestBashCompletionIsCurrent(t *testing.T) {
	var flags, nested string
	var subcommands []string
	for _, v := range innerFirst() {
		names := []string{"--help"}
		for _, f := range v.all {
			names = append(names, f.names[0])
		}
		flags += fmt.Sprintf("\t\t%s) offered='%s' ;;\n", casePattern(v), strings.Join(names, " "))
		if !strings.Contains(v.name, " ") {
			subcommands = append(subcommands, v.name)
		}
		if v.nested != nil {
			nested += fmt.Sprintf("\t\t%s) offered='%s' ;;\n", v.name, strings.Join(v.nested, " "))
		}
	}
	testhost.Generated(
		t,
		top+"deploy/completions/cordon.bash",
		fmt.Appendf(nil, bashScript, flags, strings.Join(subcommands, " "), nested),
	)
}

func TestZshCompletionIsCurrent(t *testing.T) {
	var flags, names string
	offers, order := map[string]string{}, []string{}
	for _, v := range innerFirst() {
		flags += "\t" + casePattern(v) + ") flags=(\n"
		for _, f := range v.all {
			flags += "\t\t" + singleQuoted(f.names[0]+":"+f.usage) + "\n"
		}
		flags += "\t\t) ;;\n"
		place, name := "2\\ *", v.name
		if parent, inner, isInner := strings.Cut(v.name, " "); isInner {
			place, name = "3\\ "+parent, inner
		}
		if offers[place] == "" {
			order = append(order, place)
		}
		offers[place] += "\t" + singleQuoted(name+":"+v.usage) + "\n"
	}
	for _, place := range order {
		names += place + ") verbs=(\n" + offers[place] + "\t) ;;\n"
	}
	testhost.Generated(t, top+"deploy/completions/_cordon", fmt.Appendf(nil, zshScript, flags, names))
}

const fishHead = generatedNote + `
# __cordon_at VERB...: the line starts with these words, and has not come to the command.
function __cordon_at
	set -l words (commandline -opc)[2..]
	contains -- -- $words; and return 1
	if string match -q -- '-*' (commandline -opc; commandline -ct)[2]
		set words sandbox
	end
	string match -q -- "$argv *" "$words "
end

complete -c cordon -n 'contains -- -- (commandline -opc)' -x -a ` +
	`'(complete -C (string replace -r -- ".*? -- " "" (commandline -cp)))'
`

func TestFishCompletionIsCurrent(t *testing.T) {
	script, quote := fishHead, strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace
	for _, v := range allSubcommandDocs() {
		if parent, name, isInner := strings.Cut(v.name, " "); isInner {
			script += fmt.Sprintf(
				"complete -c cordon -n '__cordon_at %s; and __fish_is_nth_token 2' -f -a %s -d '%s'\n",
				parent,
				name,
				quote(v.usage),
			)
		} else {
			script += fmt.Sprintf(
				"complete -c cordon -n 'test (count (commandline -opc)) = 1' -f -a %s -d '%s'\n",
				v.name,
				quote(v.usage),
			)
		}
		for _, f := range v.all {
			takesValue := map[bool]string{true: " -r"}[f.value != ""]
			script += fmt.Sprintf(
				"complete -c cordon -n '__cordon_at %s' -l %s%s -d '%s'\n",
				v.name,
				strings.TrimLeft(f.names[0], "-"),
				takesValue,
				quote(f.usage),
			)
		}
	}
	testhost.Generated(t, top+"deploy/completions/cordon.fish", []byte(script))
}
