package policy

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

// full sets every field, as the files in testdata do.
func full() Policy {
	return Policy{
		Preset: PresetStrict, Agent: AgentCodex, Backend: BackendContainer, BestEffort: new(true),
		Denials: new(true), Quiet: new(true),
		Files: Files{
			Workspace: "~/src/app", Write: []string{"../shared lib", "~/café"}, WriteIfExists: []string{"out"},
			Read: []string{"vendor"}, Deny: []string{"**/.env*"}, Cow: []string{"~"}, CowIfExists: []string{"~/.tool"},
			Cache: []string{"~/.m2"}, Unguard: []string{".vscode"}, Review: new(true), DiscardCache: new(false),
		},
		Net: Net{
			Mode: NetHost, AllowHosts: []Host{"*.example.com"}, DenyHosts: []Host{"192.0.2.0/24"},
			Publish: []Publication{{Host: 8080, Inside: 3000}}, Forward: []Port{5432},
			AllowRequests: []Request{"GET example.com/**"}, DenyRequests: []Request{"* example.com/admin"},
			AllowPush: []Push{"example.com/app:agent/*"}, Secrets: []Secret{"B@example.com"},
			SecretFiles: map[string]string{"B": "~/b"}, SecretCommands: map[string]string{"B": "gh auth token"},
		},
		Allow: Allow{
			Sockets: []string{"/run/db.sock"}, SSHAgent: new(true), GPGAgent: new(true), Devices: []string{"/dev/dri"},
			Ptrace: new(true), Userns: new(false),
		},
		Env: Env{Set: map[string]string{"CI": "true"}, Pass: []string{"NPM_TOKEN"}},
		Limits: Limits{Timeout: Duration(90 * time.Minute), Memory: 2 << 30, Pids: 512, CPUs: 1.5,
			TmpSize: 512 << 20},
		Undo: Undo{Disable: new(true), MaxAge: Duration(72 * time.Hour), MaxSize: 1 << 30},
		Approval: Approval{Mode: ModeAutoEdit, Allow: []Prefix{{"npm", "test"}}, Ask: []Prefix{{"git", "push"}},
			Reject: []Prefix{{"rm"}}},
	}
}

// leaves returns the fields that are no tables, by their dotted keys.
func leaves(p *Policy) map[string]reflect.Value {
	found := map[string]reflect.Value{}
	var walk func(reflect.Value, string)
	walk = func(v reflect.Value, table string) {
		for field, value := range v.Fields() {
			if key := joinKey(table, keyOf(field)); value.Kind() == reflect.Struct {
				walk(value, key)
			} else {
				found[key] = value
			}
		}
	}
	walk(reflect.ValueOf(p).Elem(), "")
	return found
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestMergeCoversEveryField(t *testing.T) {
	for key, first := range leaves(new(full())) {
		t.Run(key, func(t *testing.T) {
			if first.IsZero() {
				t.Fatal("full does not set this field")
			}
			with := func(v reflect.Value) (p Policy) {
				leaves(&p)[key].Set(v)
				return p
			}
			second := reflect.New(first.Type()).Elem()
			merged := second
			switch first.Kind() {
			case reflect.Slice:
				second.Set(reflect.MakeSlice(first.Type(), 1, 1))
				merged = reflect.AppendSlice(first, second)
			case reflect.Map:
				second.Set(reflect.ValueOf(map[string]string{"CI": "false", "B": "2"}))
			case reflect.Pointer:
				second.Set(reflect.ValueOf(new(!first.Elem().Bool())))
			case reflect.String:
				second.SetString("later")
			case reflect.Float64:
				second.SetFloat(7)
			default:
				second.SetInt(7)
			}
			equal(t, with(first).Merge(Policy{}), with(first))
			equal(t, Policy{}.Merge(with(first)), with(first))
			equal(t, with(first).Merge(with(second)), with(merged))
		})
	}
}

func TestMarshalledPolicyLoadsBack(t *testing.T) {
	for _, p := range []Policy{{}, full(), Policy{}.Merge(Policy{}),
		{Limits: Limits{Timeout: 1500, Memory: 1<<63 - 1, CPUs: 0.01}}} {
		data, err := json.Marshal(p)
		equal(t, err, nil)
		loaded, err := Load(write(t, string(data)))
		equal(t, err, nil)
		equal(t, loaded, p)
		var decoded Policy
		equal(t, json.Unmarshal(data, &decoded), nil)
		equal(t, decoded, p)
	}
}

func TestPlainJSONRefusesBadLimits(t *testing.T) {
	for _, limits := range []Limits{
		{Timeout: -1}, {Memory: -1024}, {TmpSize: -1}, {Pids: -1}, {Pids: 1 << 31}, {CPUs: -1}, {CPUs: 0.001},
		{CPUs: 1e6},
	} {
		data, err := json.Marshal(Policy{Limits: limits})
		equal(t, err, nil)
		wantError(t, json.Unmarshal(data, new(Policy)), "is not a")
	}
}
