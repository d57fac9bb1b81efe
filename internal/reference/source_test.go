package reference

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

const (
	top    = "../../"
	module = "github.com/cordon-sandbox/cordon/"
)

// A source is the declarations of one package, which need not be exported.
type source struct {
	dir   string
	types map[string]*ast.TypeSpec
	// values holds the constants and variables, in the order of their declaration.
	values []*ast.ValueSpec
	// imports holds the directory of each of this module's packages that it imports, by name.
	imports map[string]string
	// asText holds the types that encode themselves.
	asText map[string]bool
	// keys holds, by its name in Go, that of each field which a method called fields encodes in place of a tag.
	keys map[string]string
}

func readSource(t *testing.T, dir string) *source {
	t.Helper()
	s := &source{dir: dir, types: map[string]*ast.TypeSpec{}, imports: map[string]string{}, asText: map[string]bool{}}
	s.keys = map[string]string{}
	names, err := filepath.Glob(top + dir + "/*.go")
	testhost.Must(t, err)
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		testhost.Must(t, err)
		ast.Inspect(file, s.add)
	}
	return s
}

func (s *source) add(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.ImportSpec:
		if dir, isOwn := strings.CutPrefix(strings.Trim(node.Path.Value, `"`), module); isOwn {
			s.imports[filepath.Base(dir)] = dir
		}
	case *ast.TypeSpec:
		s.types[node.Name.Name] = node
	case *ast.ValueSpec:
		s.values = append(s.values, node)
	case *ast.FuncDecl:
		if node.Recv != nil && strings.HasPrefix(node.Name.Name, "Marshal") {
			s.asText[nameOf(node.Recv.List[0].Type)] = true
		}
		if node.Name.Name == "fields" {
			ast.Inspect(node.Body, s.addKey)
		}
		return false
	}
	return true
}

// addKey takes a pair such as {"dir", &r.Dir}.
func (s *source) addKey(node ast.Node) bool {
	pair, isLiteral := node.(*ast.CompositeLit)
	if !isLiteral || pair.Type != nil || len(pair.Elts) != 2 {
		return true
	}
	ast.Inspect(pair.Elts[1], func(node ast.Node) bool {
		if field, isField := node.(*ast.SelectorExpr); isField {
			s.keys[field.Sel.Name] = stringsIn(pair.Elts[0])[0]
		}
		return true
	})
	return false
}

func nameOf(expr ast.Expr) string {
	if name, isName := expr.(*ast.Ident); isName {
		return name.Name
	}
	return ""
}

// value returns what a constant or a variable is set to.
func (s *source) value(t *testing.T, name string) ast.Expr {
	t.Helper()
	for _, spec := range s.values {
		if spec.Names[0].Name == name {
			return spec.Values[0]
		}
	}
	t.Fatalf("%s has no %s", s.dir, name)
	return nil
}

// constants returns those of a type.
func (s *source) constants(typeName string) (found []*ast.ValueSpec) {
	for _, spec := range s.values {
		if nameOf(spec.Type) == typeName && len(spec.Values) > 0 && len(stringsIn(spec.Values[0])) > 0 {
			found = append(found, spec)
		}
	}
	return found
}

// stringsIn returns the string literals in an expression.
func stringsIn(expr ast.Node) (found []string) {
	ast.Inspect(expr, func(node ast.Node) bool {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value) // The parser has accepted it.
			found = append(found, text)
		}
		return true
	})
	return found
}

func oneLine(comment *ast.CommentGroup) string {
	return strings.Join(strings.Fields(comment.Text()), " ")
}

func cell(text string) string { return strings.NewReplacer("|", `\|`, "<", `\<`).Replace(text) }

func codeList(words []string) string { return cell("`" + strings.Join(words, "`, `") + "`") }

const generated = "`make docs` writes this page from the code."
