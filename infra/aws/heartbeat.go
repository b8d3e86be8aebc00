package aws

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/store"
)

// Worrying is how long the sweeper may be silent, or a job overdue, before somebody is told.
const Worrying = 10 * time.Minute

// Heartbeat is the sweeper's last run.
type Heartbeat struct {
	At time.Time `json:"At"`
	engine.SweepReport
}

var heartbeatKey = store.Key{Partition: "aws-host", Sort: "sweeper"}

// Beat records a run of the sweeper.
func (s *Store) Beat(ctx context.Context, beat Heartbeat) error {
	data, err := json.Marshal(beat)
	if err != nil {
		return err
	}
	_, err = s.writeOne(ctx, store.Write{Row: store.Row{Key: heartbeatKey, Data: data}})
	return err
}

// LastBeat is zero if the sweeper has never run.
func (s *Store) LastBeat(ctx context.Context) (beat Heartbeat, err error) {
	row, err := s.getOne(ctx, heartbeatKey)
	if row == nil {
		return beat, err
	}
	err = json.Unmarshal(row.Data, &beat)
	return beat, err
}
