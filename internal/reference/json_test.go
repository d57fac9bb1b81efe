package reference

import (
	"cmp"
	"fmt"
	"go/ast"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// An object is a struct that is printed or read as JSON.
type object struct{ title, dir, name string }

const controlDir = "internal/ipc/control"

// objects has each one that a verb prints or reads, or that another holds.
var objects = []object{
	{"Report", "report", "Report"},
	{"Notice", "report", "Notice"},
	{"Denial", "report", "Denial"},
	{"Run", "report", "Run"},
	{"Network", "report", "Network"},
	{"Event", "report", "Event"},
	{"Logged run", "internal/cli", "runRow"},
	{"Change set", "internal/workspace/changes", "Head"},
	{"Changed path", "internal/cli", "changeRow"},
	{"Cache", "internal/cli", "cacheRow"},
	{"Explanation", "internal/inspect/explain", "Explanation"},
	{"Limits", "internal/inspect/explain", "Limits"},
	{"Rule", "internal/inspect/explain", "Rule"},
	{"Answer", "internal/inspect/explain", "Answer"},
	{"Findings", "internal/inspect/doctor", "Findings"},
	{"Backend", "internal/inspect/doctor", "Backend"},
	{"Feature", "internal/inspect/doctor", "Feature"},
	{"Verdict", "approval", "Verdict"},
	{"Result", "approval", "Result"},
	{"Metadata", "approval", "Metadata"},
	{"Sandbox", controlDir, "SandboxInfo"},
	{"Address", controlDir, "Address"},
	{"Port", controlDir, "Port"},
	{"Process", controlDir, "Process"},
	{"Allowance", controlDir, "Allowance"},
	{"Request", controlDir, "Request"},
	{"Terminal", "internal/base/terminal", "Settings"},
	{"Signal", controlDir, "Signal"},
	{"Data", controlDir, "Data"},
	{"Size", controlDir, "Size"},
	{"Undo", controlDir, "Undo"},
	{"Undone", controlDir, "Undone"},
	{"Resolution", controlDir, "Resolution"},
	{"Resolved path", controlDir, "ResolvedPath"},
	{"Error", controlDir, "ErrorBody"},
	{"Program", "policy", "Program"},
	{"Settings file", "policy", "SettingsFile"},
	{"Login", "policy", "Login"},
}

const jsonIntroduction = `Fields are only ever added, so skip those that you do not know.

| Where | Object |
|---|---|
| ` + "`--report`" + `, and the protocol's ` + "`done`" + ` | [Report](#report) |
| each line of ` + "`--events`" + ` | [Event](#event) |
| ` + "`log --json`; `log --json ID`" + ` | a list of [Logged run](#logged-run); of [Changed path](#changed-path) |
| ` + "`changes --json`; `changes list --json`" +
	` | a list of [Change set](#change-set); of [Changed path](#changed-path) |
| ` + "`cache list --json`" + ` | a list of [Cache](#cache) |
| ` + "`explain --json`" + ` | [Explanation](#explanation) |
| ` + "`doctor --json`" + ` | [Findings](#findings) |
| ` + "`status --json`" + ` | a list of [Sandbox](#sandbox) |
| ` + "`gate --check`; `gate --json`, `serve`" + ` | [Verdict](#verdict); [Result](#result) |
| ` + "`control`" + ` | [messages](#kinds-of-message) |
| an agent's profile | [Program](#program) |
`

func (o object) link() string {
	return fmt.Sprintf("[%s](#%s)", o.title, strings.ReplaceAll(strings.ToLower(o.title), " ", "-"))
}

// A jsonPage reads each package once.
type jsonPage struct {
	t       *testing.T
	sources map[string]*source
}

func (p jsonPage) source(dir string) *source {
	if p.sources[dir] == nil {
		p.sources[dir] = readSource(p.t, dir)
	}
	return p.sources[dir]
}

func TestTheJSONPageIsCurrent(t *testing.T) {
	p := jsonPage{t: t, sources: map[string]*source{}}
	page := "# JSON\n\n" + generated + " " + jsonIntroduction +
		"\n## Kinds of message\n\n| Kind | Meaning |\n|---|---|\n"
	kinds := p.source(controlDir).constants("Kind")
	names := p.kindNames()
	for _, o := range objects {
		names[o.name] = o.link()
	}
	for _, kind := range kinds {
		page += fmt.Sprintf("| %s | %s |\n", names[kind.Names[0].Name], reword(oneLine(kind.Doc), names))
	}
	for _, o := range objects {
		page += "\n## " + o.title + "\n\n| Field | Value | Meaning |\n|---|---|---|\n" + p.rows(o.dir, o.name)
	}
	testhost.Generated(t, top+"docs/reference/json.md", []byte(page))
}

// kindNames returns each kind of message by the name of its constant.
func (p jsonPage) kindNames() map[string]string {
	names := map[string]string{}
	for _, kind := range p.source(controlDir).constants("Kind") {
		names[kind.Names[0].Name] = codeList(stringsIn(kind.Values[0]))
	}
	return names
}

// reword puts the names that JSON has in the place of Go's.
func reword(comment string, names map[string]string) string {
	comment = strings.NewReplacer(" nil", " null", "Nil ", "Null ").Replace(comment)
	return cell(regexp.MustCompile(`\b(?:[a-z]+\.)?[A-Z]\w*`).ReplaceAllStringFunc(comment, func(word string) string {
		return cmp.Or(names[word[strings.IndexByte(word, '.')+1:]], word)
	}))
}

func (s *source) jsonName(field *ast.Field) string {
	if len(field.Names) == 0 {
		return ""
	}
	if field.Tag == nil {
		return s.keys[field.Names[0].Name]
	}
	name, _, _ := strings.Cut(reflect.StructTag(stringsIn(field.Tag)[0]).Get("json"), ",")
	return strings.TrimPrefix(name, "-")
}

func (p jsonPage) rows(dir, name string) (rows string) {
	fields := p.source(dir).types[name].Type.(*ast.StructType).Fields.List
	jsonName := p.source(dir).jsonName
	names := p.kindNames()
	for _, field := range fields {
		if jsonName(field) != "" {
			names[field.Names[0].Name] = "`" + jsonName(field) + "`"
		}
	}
	var shared *ast.CommentGroup
	for _, field := range fields {
		if len(field.Names) == 0 {
			rows += p.embedded(p.locate(dir, field.Type))
		}
		if jsonName(field) == "" {
			continue
		}
		// One comment may describe several fields in a row.
		if field.Doc != nil || !strings.Contains(shared.Text(), field.Names[0].Name) {
			shared = field.Doc
		}
		rows += fmt.Sprintf("| `%s` | %s | %s |\n", jsonName(field), p.kind(dir, field.Type),
			reword(oneLine(shared), names))
	}
	return rows
}

func (p jsonPage) embedded(dir, name string) string {
	if dir == "policy" {
		return "| | [policy keys](policy.md) | Those of the table `" + strings.ToLower(name) + "`. |\n"
	}
	return p.rows(dir, name)
}

// locate returns where a named type is declared. The directory is empty for another module's.
func (p jsonPage) locate(dir string, expr ast.Expr) (_, name string) {
	if qualified, ok := expr.(*ast.SelectorExpr); ok {
		return p.source(dir).imports[nameOf(qualified.X)], qualified.Sel.Name
	}
	if p.source(dir).types[nameOf(expr)] == nil {
		return "", nameOf(expr)
	}
	return dir, nameOf(expr)
}

var basicKinds = map[string]string{"string": "text", "bool": "boolean", "Time": "time"}

func (p jsonPage) kind(dir string, expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return p.kind(dir, expr.X)
	case *ast.MapType:
		return "object of " + p.kind(dir, expr.Value)
	case *ast.ArrayType:
		if nameOf(expr.Elt) == "byte" {
			return "base64"
		}
		return "list of " + p.kind(dir, expr.Elt)
	}
	dir, name := p.locate(dir, expr)
	if dir == "" {
		return cmp.Or(basicKinds[name], "number")
	}
	return p.namedKind(dir, name)
}

func (p jsonPage) namedKind(dir, name string) string {
	if i := slices.IndexFunc(objects, func(o object) bool { return o.dir == dir && o.name == name }); i >= 0 {
		return objects[i].link()
	}
	var choices []string
	for _, constant := range p.source(dir).constants(name) {
		choices = append(choices, stringsIn(constant.Values[0])...)
	}
	underlying := p.source(dir).types[name].Type
	_, isStruct := underlying.(*ast.StructType)
	switch {
	case name == "Code":
		return "[code](codes.md)"
	case name == "Consent":
		return "boolean"
	case len(choices) > 1:
		return codeList(choices)
	case isStruct && dir == "policy":
		return "[policy keys](policy.md)"
	case p.source(dir).asText[name]:
		return "text"
	case isStruct:
		p.t.Errorf("%s: %s is not among the objects", dir, name)
		return ""
	default:
		return p.kind(dir, underlying)
	}
}
