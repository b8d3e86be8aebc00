package console

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/tadka/tadka/shared/ops"
)

const (
	// submissionField holds a nonce that identifies one rendering of a form.
	submissionField = "tadka.submission"
	// receiptParameter names the submission whose notice a page shows.
	receiptParameter = "done"
)

// submitHandler handles a form. It returns a receipt if it made a change, and otherwise an error or writes a page.
type submitHandler func(http.ResponseWriter, *http.Request) (*ops.Receipt, error)

func newReceipt(next address, notice string) *ops.Receipt {
	return &ops.Receipt{Location: next.String(), Notice: notice}
}

func renderSubmissionField() template.HTML {
	return template.HTML(`<input type="hidden" name="` + submissionField + `" value="` + rand.Text() + `">`) //nolint:gosec // rand.Text is base32
}

// submitOnce returns a handler that calls submit and redirects to its receipt. If the same form
// is submitted again with the same values, it redirects to the first receipt and changes nothing.
func (c *console) submitOnce(submit submitHandler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := parseForm(r); err != nil {
			return err
		}
		id := computeSubmissionID(r, c.Ops.GetPrincipal(r.Context()).User)
		receipt, err := c.Ops.SubmitOnce(r.Context(), id, func() (*ops.Receipt, error) { return submit(w, r) })
		if errors.Is(err, ops.ErrSubmissionPending) {
			return refusal{http.StatusConflict, err}
		}
		if receipt == nil {
			return err
		}
		location, err := url.Parse(receipt.Location)
		if err != nil {
			return err
		}
		next := address{location.Path, location.Query()}
		if receipt.Notice != "" {
			next = next.With(receiptParameter, id)
		}
		return redirect(w, r, next)
	}
}

// parseForm parses a form of either encoding into r.PostForm.
func parseForm(r *http.Request) error {
	err := r.ParseForm()
	if err == nil {
		err = r.ParseMultipartForm(largestForm)
	}
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return refusal{http.StatusRequestEntityTooLarge, fmt.Errorf("a form may hold at most %d MB; use `tadka run` for more", largestForm>>20)}
	}
	if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return badRequest("the form cannot be read: %w", err)
	}
	return nil
}

// computeSubmissionID hashes the parsed request. A request with no nonce, such as a script's, is never a repeat.
func computeSubmissionID(r *http.Request, user string) string {
	hash := sha256.New()
	if r.PostForm.Get(submissionField) == "" {
		fmt.Fprintln(hash, rand.Text())
	}
	fmt.Fprintf(hash, "%q %q %s\n", user, r.URL.RequestURI(), r.PostForm.Encode())
	if r.MultipartForm != nil {
		for _, name := range slices.Sorted(maps.Keys(r.MultipartForm.File)) {
			for _, file := range r.MultipartForm.File[name] {
				fmt.Fprintf(hash, "%q %q %d\n", name, file.Filename, file.Size)
			}
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:sha256.Size/2])
}

// loadNotice returns the notice of the submission that r names, or "". A link can add no text of its own.
func (c *console) loadNotice(r *http.Request) string {
	id := r.URL.Query().Get(receiptParameter)
	if decoded, err := hex.DecodeString(id); err != nil || len(decoded) != sha256.Size/2 {
		return ""
	}
	receipt, _ := c.Ops.GetReceipt(r.Context(), id) // the page is still correct without its notice
	if receipt == nil {
		return ""
	}
	return receipt.Notice
}
