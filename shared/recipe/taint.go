package recipe

// taint says whether some data derives from masked data. Taints form a graph
// across the project, and a mark spreads as soon as there is a path for it, so
// loops and recursive calls need no second pass.
type taint struct {
	masked bool
	into   []*taint
}

// flowInto records that to derives from t. Either may be nil.
func (t *taint) flowInto(to *taint) {
	switch {
	case t == nil || to == nil:
	case t.masked:
		to.mark()
	default:
		t.into = append(t.into, to)
	}
}

func (t *taint) mark() {
	for pending := []*taint{t}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = append(pending[:len(pending)-1], next.into...)
		next.masked, next.into = true, nil
	}
}
