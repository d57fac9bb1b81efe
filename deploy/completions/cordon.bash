# make docs writes this from the code.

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
		'cache list') offered='--help --json' ;;
		'cache clear') offered='--help --all' ;;
		'changes list') offered='--help --json --cwd' ;;
		'changes diff') offered='--help --cwd' ;;
		'changes apply') offered='--help --force --cwd' ;;
		'changes discard') offered='--help --force --cwd' ;;
		'sandbox '*) offered='--help --workspace --cwd --write --read --deny --cow --cache --unguard --review --no-undo --discard-cache --preset --agent --policy --net --allow-host --deny-host --secret --allow-request --deny-request --allow-push --publish --forward --allow-socket --allow-ssh-agent --allow-gpg-agent --device --allow-ptrace --allow-userns --env --pass-env --timeout --memory --pids --cpus --tmp-size --backend --best-effort --denials --events --print-spec --report --quiet --debug --log --log-format' ;;
		'agent '*) offered='--help --workspace --cwd --write --read --deny --cow --cache --unguard --review --no-undo --discard-cache --preset --agent --policy --net --allow-host --deny-host --secret --allow-request --deny-request --allow-push --publish --forward --allow-socket --allow-ssh-agent --allow-gpg-agent --device --allow-ptrace --allow-userns --env --pass-env --timeout --memory --pids --cpus --tmp-size --backend --best-effort --list --logout --denials --events --print-spec --report --quiet --debug --log --log-format' ;;
		'undo '*) offered='--help --to --dry-run --force --cwd' ;;
		'log '*) offered='--help --json --diff --cwd' ;;
		'ask '*) offered='--help' ;;
		'explain '*) offered='--help --workspace --cwd --write --read --deny --cow --cache --unguard --review --no-undo --discard-cache --preset --agent --policy --net --allow-host --deny-host --secret --allow-request --deny-request --allow-push --publish --forward --allow-socket --allow-ssh-agent --allow-gpg-agent --device --allow-ptrace --allow-userns --env --pass-env --timeout --memory --pids --cpus --tmp-size --backend --best-effort --json' ;;
		'doctor '*) offered='--help --json --apparmor-profile' ;;
		'cache '*) offered='--help' ;;
		'changes '*) offered='--help --json' ;;
		'up '*) offered='--help --idle-timeout --denials --events --owner-pid --workspace --cwd --write --read --deny --cow --cache --unguard --review --no-undo --discard-cache --preset --agent --policy --net --allow-host --deny-host --secret --allow-request --deny-request --allow-push --publish --forward --allow-socket --allow-ssh-agent --allow-gpg-agent --device --allow-ptrace --allow-userns --env --pass-env --timeout --memory --pids --cpus --tmp-size --backend --best-effort --report --quiet --debug --log --log-format' ;;
		'in '*) offered='--help --cwd --env --pass-env --timeout --report --quiet --debug --log --log-format' ;;
		'allow '*) offered='--help --write --read --allow-host --publish --forward' ;;
		'down '*) offered='--help' ;;
		'status '*) offered='--help --json' ;;
		'gate '*) offered='--help --check --json --quiet --approval --ask-on-failure --max-output --workspace --cwd --write --read --deny --cow --cache --unguard --review --no-undo --discard-cache --preset --agent --policy --net --allow-host --deny-host --secret --allow-request --deny-request --allow-push --publish --forward --allow-socket --allow-ssh-agent --allow-gpg-agent --device --allow-ptrace --allow-userns --env --pass-env --timeout --memory --pids --cpus --tmp-size --backend --best-effort' ;;
		'serve '*) offered='--help --approval --ask-on-failure --max-output --workspace --cwd --write --read --deny --cow --cache --unguard --review --no-undo --discard-cache --preset --agent --policy --net --allow-host --deny-host --secret --allow-request --deny-request --allow-push --publish --forward --allow-socket --allow-ssh-agent --allow-gpg-agent --device --allow-ptrace --allow-userns --env --pass-env --timeout --memory --pids --cpus --tmp-size --backend --best-effort' ;;
		'control '*) offered='--help --fds --debug --log --log-format' ;;
		'prepare '*) offered='--help --workspace --cwd --write --read --deny --cow --cache --unguard --review --no-undo --discard-cache --preset --agent --policy --net --allow-host --deny-host --secret --allow-request --deny-request --allow-push --publish --forward --allow-socket --allow-ssh-agent --allow-gpg-agent --device --allow-ptrace --allow-userns --env --pass-env --timeout --memory --pids --cpus --tmp-size --backend --best-effort' ;;
		'codex-config '*) offered='--help --file --os --codex-version --fixed-version --wrapped' ;;
		'setup '*) offered='--help --remove --dry-run' ;;
		'run '*) offered='--help --bundle --no-pivot --no-new-keyring --console-socket --pidfd-socket --pid-file --preserve-fds --detach --keep --no-subreaper' ;;
		'create '*) offered='--help --bundle --no-pivot --no-new-keyring --console-socket --pidfd-socket --pid-file --preserve-fds' ;;
		'start '*) offered='--help' ;;
		'state '*) offered='--help' ;;
		'exec '*) offered='--help --process --detach --tty --cwd --env --user --additional-gids --cap --no-new-privs --process-label --apparmor --cgroup --ignore-paused --console-socket --pidfd-socket --pid-file --preserve-fds' ;;
		'kill '*) offered='--help --all' ;;
		'delete '*) offered='--help --force' ;;
		'list '*) offered='--help --format --quiet' ;;
		'ps '*) offered='--help --format' ;;
		'pause '*) offered='--help' ;;
		'resume '*) offered='--help' ;;
		'update '*) offered='--help --resources --memory --memory-reservation --memory-swap --kernel-memory --kernel-memory-tcp --cpu-share --cpu-quota --cpu-period --cpu-burst --cpu-rt-runtime --cpu-rt-period --cpu-idle --cpuset-cpus --cpuset-mems --pids-limit --blkio-weight --l3-cache-schema --mem-bw-schema' ;;
		'events '*) offered='--help --interval --stats' ;;
		'spec '*) offered='--help --bundle --rootless' ;;
		'features '*) offered='--help' ;;
		esac
	elif ((COMP_CWORD == 1)); then
		offered='sandbox agent undo log ask explain doctor cache changes up in allow down status gate serve control prepare codex-config setup run create start state exec kill delete list ps pause resume update events spec features'
	elif ((COMP_CWORD == 2)); then
		case $verb in
		cache) offered='list clear' ;;
		changes) offered='list diff apply discard' ;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$word")
}
complete -o default -F _cordon cordon
