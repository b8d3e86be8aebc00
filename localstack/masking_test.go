//go:build unix

package localstack

import (
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/job"
)

func TestMaskingFollowsCollectionsAndTables(t *testing.T) {
	const maskedValue, publicValue = "masked-7391", "public-2468"
	withOwnProject(t, func(t *testing.T, open opener) {
		h := open("masking", ownProject(t, "masking"), nil)
		expectHidden := func(description, output string) {
			t.Helper()
			if strings.Contains(output, maskedValue) {
				t.Errorf("%s shows the masked value: %s", description, output)
			}
		}
		for _, recipe := range []string{"write", "read"} {
			shown := h.shown(h.ended(h.run(recipe, nil).text("id"), job.Succeeded).text("id"))
			contains(t, shown, publicValue, "[masked]")
			expectHidden("the history of "+recipe, shown)
		}
		expectHidden("the log", h.kept()["logs"])
		contains(t, h.try("", "tables", "export", "rates").out, publicValue)
		for _, command := range []string{"search", "export"} {
			refused := h.try("", "tables", command, "accounts")
			contains(t, refused.err, "holds masked data; add --unmask")
			expectHidden("tables "+command, refused.out)
			contains(t, h.try("", "tables", command, "accounts", "--unmask").out, maskedValue)
		}
	})
}
