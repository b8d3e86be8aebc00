package recipe

import "github.com/tadka/tadka/shared/source"

// compileRenamedFrom reads the recipe's former name, which no recipe may have or claim.
func (c *compiler) compileRenamedFrom(n *source.Node) {
	oldName := getOptionalText(n)
	switch {
	case oldName == "":
	case !recipeName.MatchString(oldName):
		n.Errorf("renamed_from must be a recipe's former name, such as billing/send-invoice, not %q", oldName)
	case oldName == c.plan.Name:
		n.Errorf("renamed_from must be the recipe's former name, not its current one")
	case c.successors[oldName] != "":
		n.Errorf("%s is renamed from %s too, and only one recipe can take over its state", c.successors[oldName], oldName)
	default:
		if c.successors == nil {
			c.successors = map[string]string{}
		}
		c.successors[oldName], c.plan.RenamedFrom = c.plan.Name, oldName
		if c.callees[oldName] != nil {
			n.Errorf("the recipe %s still exists, so %s cannot take over its state; remove that recipe, or renamed_from", oldName, c.plan.Name)
		}
	}
}

// checkFormerNames also fails a recipe that has another's former name, since it would run that recipe's queued jobs.
func (l *loader) checkFormerNames(compilers []*compiler) {
	for _, c := range compilers {
		if successor := l.successors[c.plan.Name]; successor != "" {
			c.doc.Root.GetHead().Errorf("%s has renamed_from: %s; deploy the rename and remove that key before another recipe takes the name", successor, c.plan.Name)
		}
	}
}
