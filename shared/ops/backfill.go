package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/trigger"
)

// Backfill creates a job for each of a schedule's past instants that has had none. After
// an error it returns the instants that it had completed. A dry run is not audited.
func (o *Ops) Backfill(ctx context.Context, name string, request trigger.BackfillRequest) ([]trigger.BackfilledInstant, error) {
	if err := o.Authorize(ctx, OperationBackfill); err != nil {
		return nil, err
	}
	recipePlan, err := o.Outline(name)
	if err != nil {
		return nil, err
	}
	instants, err := trigger.Backfill(ctx, o.triggers, recipePlan, request)
	jobCount := 0
	for _, instant := range instants {
		if instant.Outcome == trigger.BackfillCreated {
			jobCount++
		}
	}
	if jobCount == 0 {
		return instants, err
	}
	detail := fmt.Sprintf("from %s to %s, jobs: %d", request.Since.Format(time.RFC3339), request.Until.Format(time.RFC3339), jobCount)
	return instants, errors.Join(err, o.AppendAuditEntry(ctx, AuditEntry{Action: OperationBackfill, Recipe: name, Detail: detail}))
}
