package ops

import (
	"time"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/value"
)

// Eval works out a formula apart from any job, in now's zone. The input is
// `trigger`, and each of its fields is also a name of its own.
func Eval(source string, input value.Value, now time.Time) (value.Value, error) {
	f, err := formula.Parse(source)
	if err != nil {
		return nil, err
	}
	names := value.NewRecord().Set("trigger", input)
	fields, _ := input.(*value.Record)
	for name, field := range fields.All() {
		names.Set(name, field)
	}
	return f.Eval(formula.Fixed{Names: names, At: now})
}
