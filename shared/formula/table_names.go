package formula

// ListTableNames returns the tables that Eval may read. isComplete is false if the formula computes a table's name.
func (f *Formula) ListTableNames() (names []string, isComplete bool) {
	isComplete = true
	f.root.walk(func(n *node) bool {
		if n.readsTable() && len(n.args) >= 2 {
			name, isLiteral := n.args[len(n.args)-2].text()
			names, isComplete = append(names, name), isComplete && isLiteral
		}
		return true
	})
	return names, isComplete
}
