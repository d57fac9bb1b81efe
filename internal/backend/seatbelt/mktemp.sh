#!/bin/sh
# Apple's mktemp prefers the user's own temporary folder to TMPDIR, and the sandbox cannot write that.
# This gives it a template in TMPDIR where it would choose the folder itself.
real=/usr/bin/mktemp flags='' prefix=tmp
while getopts :dqut: flag; do
	case $flag in
	[dqu]) flags="$flags -$flag" ;;
	t) prefix=$OPTARG ;;
	*) exec "$real" "$@" ;;
	esac
done
[ "$OPTIND" -gt $# ] || exec "$real" "$@"
# shellcheck disable=SC2086 # The flags are single words.
exec "$real" $flags "${TMPDIR%/}/$prefix.XXXXXXXXXX"
