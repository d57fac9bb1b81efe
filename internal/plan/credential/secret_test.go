package credential

import (
	"regexp"
	"strings"
	"testing"
)

func TestAStandInHasItsKeysShapeAndNothingElse(t *testing.T) {
	long := strings.Repeat("Qz7", 12)
	rotate := strings.NewReplacer("Qz7", "Wy8", "9f", "e1", "horse", "zebra")
	for value, shape := range map[string]string{
		"ghp_" + long:                          `^ghp_STANDIN\w+$`,
		"sk-ant-oat01-" + long + "-" + long:    `^sk-ant-oat01-STANDIN\w+$`,
		"acme_" + long:                         `^acme_STANDIN\w+$`,
		long:                                   `^STANDIN\w+$`,
		"horse-battery-staple!":                `^STANDIN\w+$`,
		"9f9f9f9f-9f9f-9f9f-9f9f-9f9f9f9f9f9f": `^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`,
		"eyJ" + long + "." + long + "." + long: `^eyJ\w+\.\w+\.\w+$`,
		"horse#!?":                             `^\w{8}$`,
	} {
		got := StandIn("A", value)
		if !regexp.MustCompile(shape).MatchString(got) || len(got) != len(value) ||
			got != StandIn("A", rotate.Replace(value)) || got == StandIn("B", value) {
			t.Errorf("%s got %s", value, got)
		}
	}
}

func TestTheLastSettingOutsideACommentCounts(t *testing.T) {
	if got := Setting("K=one\r\nexport K = \"t o\" # x\r\n# K=three\nOK=four", "K"); got != "t o" {
		t.Errorf("got %q", got)
	}
}
