package script

import "mvdan.cc/sh/v3/syntax"

// Last returns the simple command that a script ends with, if the script's own shell runs that: it is
// in no pipeline and not in the background. An empty word stands in the place of each expansion.
func Last(text string) (c Command, found bool) {
	file := parse(text)
	if file == nil || len(file.Stmts) == 0 {
		return c, false
	}
	for s := file.Stmts[len(file.Stmts)-1]; !s.Background && !s.Coprocess; {
		if call, isSimple := s.Cmd.(*syntax.CallExpr); isSimple {
			c, _ = literalCommand(call)
			return c, len(c.Args) > 0
		}
		list, isBinary := s.Cmd.(*syntax.BinaryCmd)
		if !isBinary || list.Op != syntax.AndStmt && list.Op != syntax.OrStmt {
			break
		}
		s = list.Y
	}
	return c, false
}
