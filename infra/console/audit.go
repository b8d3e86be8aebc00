package console

import (
	"net/http"
	"strings"

	"github.com/tadka/tadka/shared/ops"
)

const auditEntriesPerPage = 100

// serveAuditLog shows one page of the audit log, newest first.
func (c *console) serveAuditLog(w http.ResponseWriter, r *http.Request) error {
	filter := ops.AuditFilter{Text: strings.TrimSpace(r.FormValue("q")), Before: r.FormValue("before"), Limit: auditEntriesPerPage}
	entries, err := c.Ops.SearchAuditLog(r.Context(), filter)
	if err != nil {
		return err
	}
	return c.render(w, r, page{Template: "audit", Title: "Audit log", Section: "audit", Data: entries})
}
