//go:build unix

package localstack

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/tadka/tadka/shared/connector/sql/sqltest"
	"github.com/tadka/tadka/shared/job"
)

// renameRecipe moves a recipe in one deploy, and prepends header to it.
func (h *host) renameRecipe(oldName, newName, header string) {
	h.t.Helper()
	if h.aws != nil {
		h.aws.project[recipeFile(newName)] = header + h.aws.project[recipeFile(oldName)]
		delete(h.aws.project, recipeFile(oldName))
		h.aws.updateStack(h.t)
		h.aws.sweep(h.t)
		return
	}
	h.crash(h.t, "")
	oldPath, newPath := filepath.Join(h.local.dir, recipeFile(oldName)), filepath.Join(h.local.dir, recipeFile(newName))
	text, err := os.ReadFile(oldPath)
	must(h.t, errors.Join(err, os.Rename(filepath.Dir(oldPath), filepath.Dir(newPath))))
	must(h.t, os.WriteFile(newPath, append([]byte(header), text...), 0o644))
	h.local.serve(h.t)
}

func openRenamesProject(t *testing.T, open opener, name string) (*host, sqltest.Database) {
	url, err := localEffects()
	must(t, err)
	shop := sqltest.Postgres(t)
	execute(t, shop.DB, "create table orders (id int primary key)")
	return open(name, ownProject(t, "renames", "name: renames", "name: "+name, "$EFFECTS", url+"/"+t.Name(), "$SHOP", shop.URL), nil), shop
}

func (h *host) sendSignup(id int) reply {
	return h.send(post, "/hooks/signup", fmt.Sprintf(`{"id": %d}`, id))
}

func TestRenamedWebhookKeepsItsQueueFlagsAndDeliveryIDs(t *testing.T) {
	withOwnProject(t, func(t *testing.T, open opener) {
		h, _ := openRenamesProject(t, open, "renames")
		welcomed := effectAt("/" + t.Name() + "/welcomed")
		first := h.sendSignup(1).body.text("job_id")
		h.await(first, job.Succeeded)
		h.pause("onboard")
		h.sendSignup(2)
		last := h.sendSignup(3).body.text("job_id")

		h.renameRecipe("onboard", "welcome", "renamed_from: onboard\n")
		equal(t, "the job of a redelivery", h.sendSignup(1).body.text("job_id"), first)
		equal(t, "the jobs of the new name", len(h.tadka("jobs", "list", "--recipe", "welcome").each("id")), 3)
		equal(t, "the requests while paused", welcomed.count(), 1)
		h.tadka("resume", "welcome")
		h.await(last, job.Succeeded)

		h.renameRecipe("welcome", "greet", "")
		h.edit("greet", "renamed_from: onboard", "renamed_from: welcome")
		equal(t, "the job of a redelivery after a second rename", h.sendSignup(1).body.text("job_id"), first)
		equal(t, "the welcomed ids", welcomed.sent("id"), "[1 2 3]")
	})
}

func TestUndeclaredRenameWaitsForTheUser(t *testing.T) {
	t.Parallel()
	h, shop := openRenamesProject(t, localOpener(t), "undeclared")
	copied := effectAt("/" + t.Name() + "/copied")
	eventually(t, "the poll has started", func() bool { return h.tadka("cursor", "show").text("0.started") == "true" })
	execute(t, shop.DB, "insert into orders values (1)")
	copied.await(t, 1)
	h.await(h.tadka("jobs", "list").text("0.id"), job.Succeeded)
	h.await(h.sendSignup(1).body.text("job_id"), job.Succeeded)

	h.crash(t, "")
	execute(t, shop.DB, "insert into orders values (2)")
	h.renameRecipe("copy-orders", "sync-orders", "renamed_from: misspelt\n")
	h.renameRecipe("onboard", "welcome", "")
	equal(t, "the failed checks", h.listFailedChecks(), "[renames]")
	contains(t, h.try("", "doctor").out, "renamed_from: copy-orders", "tadka resume welcome")
	h.tadka("resume")
	equal(t, "the status of a delivery", h.sendSignup(1).status, http.StatusServiceUnavailable)

	h.edit("sync-orders", "misspelt", "copy-orders")
	copied.await(t, 2)
	equal(t, "the copied ids", copied.sent("id"), "[1 2]")
	h.tadka("resume", "welcome")
	eventually(t, "both questions are answered", func() bool { return len(h.listFailedChecks()) == 0 })
	h.await(h.sendSignup(1).body.text("job_id"), job.Succeeded)
	equal(t, "the requests of a recipe that is declared new", effectAt("/"+t.Name()+"/welcomed").count(), 2)
}
