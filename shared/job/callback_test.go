package job_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/value"
)

func TestTokensAreRedactedInAListOfMemoryPages(t *testing.T) {
	token := job.DeriveCallbackToken(&job.Job{ID: strings.Repeat("1", 26)}, "step", job.EffectKey{})
	list, err := value.ParsePagedJSON(fmt.Appendf(nil, "[%s%q]", strings.Repeat("1,", 800_000), token))
	if _, isPaged := list.(*value.Paged); !isPaged {
		t.Fatalf("got a %T and the error %v, expected a paged list", list, err)
	}
	text, err := value.Text(job.RedactTokensInValue(list))
	if err != nil || !strings.HasSuffix(text, `_[masked]"]`) {
		t.Errorf("got the error %v and a list that ends in %s", err, text[max(0, len(text)-80):])
	}
}
