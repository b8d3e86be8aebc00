package formula

import (
	"errors"

	"github.com/tadka/tadka/shared/value"
)

// Cache is what the evaluations of one goroutine share, so that a loop does not
// repeat work. It changes no result, and no count of work that maxWork applies to.
type Cache struct {
	Appender value.Appender
	// Work is the sum of the steps of work that evaluations have performed.
	Work int
	// WorkBudget, if set, fails an evaluation of more steps with ErrWorkBudget.
	WorkBudget int
	// Memo, if set, is asked before each evaluation, and told of each that succeeded.
	Memo Memo
	// Indexes, if set, serve `where`. Several caches may share them.
	Indexes *Indexes
}

// ErrWorkBudget is the cause of the error of an evaluation that exceeds Cache.WorkBudget.
var ErrWorkBudget = errors.New("the formula exceeds its budget of work")

// Memo stores the results of formulas.
type Memo interface {
	GetResult(f *Formula) (_ Result, isFound bool)
	PutResult(f *Formula, result Result, work int)
}

// Result is what EvalEntry returns.
type Result struct {
	Value    value.Value
	IsAbsent bool
}

// CachingEnv is an Env that has a Cache.
type CachingEnv interface {
	// GetCache may return nil.
	GetCache() *Cache
}

func getCache(env Env) *Cache {
	if caching, ok := env.(CachingEnv); ok {
		return caching.GetCache()
	}
	return nil
}

// GetAppender returns the Appender of env's Cache, or nil.
func GetAppender(env Env) *value.Appender { return getCache(env).getAppender() }

func (c *Cache) getAppender() *value.Appender {
	if c == nil {
		return nil
	}
	return &c.Appender
}
