//go:build unix

package localstack

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/tadka/tadka/shared/connector/sftp/sftptest"
	"github.com/tadka/tadka/shared/job"
)

func TestFileMovesFromSFTPThroughStorage(t *testing.T) {
	withOwnProject(t, func(t *testing.T, open opener) {
		server := sftptest.Start(t)
		must(t, os.Mkdir(filepath.Join(server.Directory, "outgoing"), 0o700))
		must(t, os.WriteFile(filepath.Join(server.Directory, "outgoing/orders.csv"), []byte("id\n7\n"), 0o600))
		project := ownProject(t, "files", "$PORT", strconv.Itoa(server.Port), "$USERNAME", server.Username)
		h := open("files", project, map[string]string{"SSH_KEY": server.PrivateKey, "HOST_KEY": server.FormatHostKey()})
		for _, recipe := range []string{"fetch", "consume"} {
			var jobs data
			eventually(t, recipe+" has a job", func() bool {
				h.nudge(t, recipe, "")
				jobs = h.tadka("jobs", "list", "--recipe", recipe)
				return len(jobs.each("id")) > 0
			})
			h.ended(jobs.text("0.id"), job.Succeeded)
		}
		h.has(h.run("summarize", nil), fields{"status": "succeeded", "result.keys": "[all.csv done/orders.zip]", "result.ids": "[7 7]"})
		_, err := os.Stat(filepath.Join(server.Directory, "done/orders.csv"))
		must(t, err)
	})
}
