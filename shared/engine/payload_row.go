package engine

import (
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
)

// writePayloadRow stores payload, unconditionally, as the job's row with that key.
func (e *execution) writePayloadRow(key store.Key, payload job.Payload) error {
	row := store.Row{Key: key, Version: e.jobs.rows.Nonce(), Data: store.Marshal(payload), Expires: e.values.Expires}
	_, err := e.jobs.rows.Write(e.ctx, store.InOrder, store.Write{Row: row})
	return err
}

// decodePayloadRow returns the payload that writePayloadRow stored in row.
func decodePayloadRow(row *store.Row) (payload job.Payload, err error) {
	err = store.Unmarshal(row.Data, &payload)
	return payload, err
}
