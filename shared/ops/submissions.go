package ops

import (
	"context"
	"errors"
	"time"

	"github.com/tadka/tadka/shared/store"
)

const (
	submissionRetention = 24 * time.Hour
	// A repeated submission polls for the first one's receipt, until receiptTimeout.
	receiptPollInterval = 100 * time.Millisecond
	receiptTimeout      = 20 * time.Second
)

// ErrSubmissionPending is returned for the repeat of a submission that has no receipt yet.
var ErrSubmissionPending = errors.New("this form was already submitted, and that request has not finished; reload the page to see its result")

// Receipt is the result of a submitted form.
type Receipt struct {
	// Location is the page to show next, and Notice says what was done.
	Location string `cbor:"1,keyasint"`
	Notice   string `cbor:"2,keyasint,omitempty"`
}

func buildReceiptKey(id string) store.Key {
	return store.Key{Partition: "submission/" + id, Sort: "receipt"}
}

// SubmitOnce calls submit and stores its receipt under id. A repeat of id, in any process, returns
// that receipt without calling submit. If submit returns no receipt, id may be used again.
func (o *Ops) SubmitOnce(ctx context.Context, id string, submit func() (*Receipt, error)) (*Receipt, error) {
	row := store.Row{Key: buildReceiptKey(id), Data: store.Marshal(Receipt{}), Expires: o.Clock.Now().Add(submissionRetention)}
	for deadline := o.Clock.Now().Add(receiptTimeout); ; {
		err := o.rows.CompareAndSwap(ctx, o.rows.BuildReplacement(nil, row))
		if err == nil {
			break
		}
		if !errors.Is(err, store.ErrConflict) {
			return nil, err
		}
		receipt, err := o.GetReceipt(ctx, id)
		if receipt != nil || err != nil {
			return receipt, err
		}
		if o.Clock.Now().After(deadline) || o.Clock.Sleep(ctx, receiptPollInterval) != nil {
			return nil, ErrSubmissionPending
		}
	}
	receipt, err := submit()
	write := store.Write{Verb: store.Delete, Row: store.Row{Key: row.Key}}
	if receipt != nil {
		row.Version, row.Data = o.rows.Nonce(), store.Marshal(receipt)
		write = store.Write{Row: row}
	}
	// The claim stays if this fails, so a repeat still does nothing.
	if _, writeErr := o.rows.Write(context.WithoutCancel(ctx), store.InOrder, write); writeErr != nil {
		o.Log.Warn("storing the receipt of a form failed", "error", writeErr)
	}
	return receipt, err
}

// GetReceipt returns the receipt of the submission id, or nil if it has none.
func (o *Ops) GetReceipt(ctx context.Context, id string) (*Receipt, error) {
	row, err := o.rows.GetRow(ctx, buildReceiptKey(id))
	if row == nil {
		return nil, err
	}
	receipt := new(Receipt)
	if err := store.Unmarshal(row.Data, receipt); err != nil || receipt.Location == "" {
		return nil, err
	}
	return receipt, nil
}
