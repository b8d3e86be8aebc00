package recipe

import (
	"time"

	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
)

const maxFailureInterval = 7 * day

// failureHandler is a compiled `on_failure`. Its signature is nil if it has an error.
type failureHandler struct {
	signature *plan.Signature
	interval  time.Duration
}

// parseFailureHandler reads `on_failure`: a recipe's name, or a mapping with `call` and `interval`.
func (c *compiler) parseFailureHandler(n *source.Node) (handler failureHandler) {
	if n.Is(source.Mapping) {
		n.Only("on_failure", "call", "interval")
		handler.interval = n.Get("interval").AsDurationInRange(time.Second, maxFailureInterval)
		n = n.Need("on_failure", "call")
	}
	found := c.calleeOf(n, "function")
	if found == nil {
		return handler
	}
	mismatch := misfit(failureType, opened(found.signature.Parameters))
	switch {
	case found.signature.Name == c.plan.Name:
		n.Errorf("a recipe cannot be its own on_failure, since each failure would start another")
	case mismatch != nil:
		n.Errorf("the parameters of %s do not fit the job and error that on_failure gives: %v", n.Text, mismatch)
	default:
		handler.signature = found.signature
	}
	return handler
}

// compileProjectOnFailure reads the project's `on_failure`, once every recipe's trigger is known.
func (l *loader) compileProjectOnFailure(project *source.Document) {
	for _, n := range l.failureHandlerNodes {
		if !n.IsNull() {
			l.defaultHandler = new(l.compiler("", project).parseFailureHandler(n))
		}
	}
}

// compileOnFailure sets the recipe's own handler, or else the project's.
func (c *compiler) compileOnFailure(n *source.Node) {
	var handler failureHandler
	switch {
	case !n.IsNull():
		handler = c.parseFailureHandler(n)
	case c.defaultHandler == nil:
	case c.defaultHandler.signature == nil:
		c.incomplete = true
	case c.defaultHandler.signature.Name != c.plan.Name:
		handler, c.plan.InheritsOnFailure = *c.defaultHandler, true
		c.plan.Callees[handler.signature.Name] = handler.signature
	}
	c.plan.OnFailure, c.plan.FailureInterval = handler.signature, handler.interval
}
