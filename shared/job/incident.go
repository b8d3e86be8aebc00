package job

import "github.com/tadka/tadka/shared/store"

// IncidentKind is the class of an Incident. The values are stored.
type IncidentKind string

const (
	// IncidentPoll is a poll or a schedule that fails.
	IncidentPoll IncidentKind = "poll"
	// IncidentRequest is a webhook or an API that rejects requests.
	IncidentRequest IncidentKind = "request"
	// IncidentConnection is a connection that is unavailable.
	IncidentConnection IncidentKind = "connection"
	// IncidentRecipe is a recipe that does not compile.
	IncidentRecipe IncidentKind = "recipe"
	// IncidentRename is a new recipe that would strand the state of a removed one.
	IncidentRename IncidentKind = "rename"
)

// Incident is a failure that belongs to no job. It is stored until it is cleared.
type Incident struct {
	Kind IncidentKind `cbor:"1,keyasint"`
	// Subject is the connection's name for IncidentConnection, and otherwise the recipe's.
	Subject string `cbor:"2,keyasint"`
	// Type is the `error.type` that on_failure receives. It defaults to Kind.
	Type    string `cbor:"3,keyasint,omitempty"`
	Message string `cbor:"4,keyasint"`
	// Count is the number of occurrences from FirstAt to LastAt.
	Count   int     `cbor:"5,keyasint"`
	FirstAt Instant `cbor:"6,keyasint"`
	LastAt  Instant `cbor:"7,keyasint"`
	// Recipe, if set, replaces Subject as the recipe whose on_failure is started.
	Recipe string `cbor:"8,keyasint,omitempty"`
}

// BuildIncidentKey returns the key of the incident of that kind and subject.
func BuildIncidentKey(kind IncidentKind, subject string) store.Key {
	return store.Key{Partition: IncidentsPartition, Sort: string(kind) + "/" + subject}
}
