package local

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// CheckHealth returns an error unless the store can durably accept a job and its blobs.
func (h *Host) CheckHealth(ctx context.Context) error {
	if err := h.store.CheckHealth(ctx); err != nil {
		return err
	}
	probe, err := h.blobs.CreateTemporaryFile()
	if err != nil {
		return fmt.Errorf("the blob directory is not writable: %w", err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
