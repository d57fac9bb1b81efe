# Reduces a guest's verbose test output to each failure, each skip with its reason,
# and a count for each pass. It fails if a test did, or if a pass proved nothing.

function end_pass(    test) {
	if (pass == "") return
	for (test in running) {
		printf "  UNFINISHED %s %s\n%s", pass, test, said[test]
		bad = 1
	}
	printf "  as %s: %d passed, %d skipped, %d failed\n", pass, count["PASS:"], count["SKIP:"], count["FAIL:"]
	if (!count["PASS:"] || count["FAIL:"]) bad = 1
	split("", count); split("", said); split("", last); split("", running)
	current = ""
}

/^guest: pass / { end_pass(); pass = $3; next }
/^guest: / { print "  " substr($0, 8); next }
/^=== PAUSE / { delete running[$3]; next }
/^=== (RUN|CONT) / { running[$3] = 1 }
/^=== / { current = $3; next }
/^ *--- (PASS|SKIP|FAIL): / {
	delete running[$3]
	# TestScripts passes even if the pattern picks none of its scripts.
	if ($3 != "TestScripts") count[$2]++
	if ($2 == "SKIP:") printf "  SKIP %s %s: %s\n", pass, $3, last[$3]
	if ($2 == "FAIL:") printf "  FAIL %s %s\n%s", pass, $3, said[$3]
	next
}
/^(PASS|FAIL)$/ { next }
current == "" { print "  " $0; next }
{ said[current] = said[current] $0 "\n" }
# A script logs its transcript after the reason for its skip.
/^ +[a-z_]+_test\.go:[0-9]+: / { last[current] = $0; sub(/^ +[^ ]+ /, "", last[current]) }

END {
	end_pass()
	exit bad || pass == ""
}
