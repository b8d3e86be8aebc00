package job

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// Payload is a stored value: inline if it is small, and otherwise in a blob.
// Every blob belongs to one job and expires with it. A value that is passed to
// another job has its blobs copied under the same names.
type Payload struct {
	Data []byte `cbor:"1,keyasint,omitempty"`
	Blob string `cbor:"2,keyasint,omitempty"`
	// HasReferences is set if the value holds files or streamed lists.
	HasReferences bool `cbor:"3,keyasint,omitempty"`
}

// Encoded is a value in the stored encoding, with the names of the blobs that it refers to.
type Encoded struct {
	Data  []byte   `cbor:"1,keyasint"`
	Blobs []string `cbor:"2,keyasint"`
}

// Encode encodes v. Null encodes as no bytes.
func Encode(v value.Value) (Encoded, error) {
	if v == nil {
		return Encoded{}, nil
	}
	data, blobs, err := value.Encode(v)
	return Encoded{data, blobs}, err
}

// deriveBlobName names a payload's blob by its content, so that a repeated write leaves no second blob.
func deriveBlobName(data []byte) string {
	sum := sha256.Sum256(data)
	return idEncoding.EncodeToString(sum[:16])
}

// Holds reports whether p is the stored form of encoded.
func (p Payload) Holds(encoded Encoded) bool {
	if p.Blob != "" {
		return p.Blob == deriveBlobName(encoded.Data)
	}
	return bytes.Equal(p.Data, encoded.Data)
}

// Values stores and loads the values of one owner. It implements value.Blobs,
// whose methods take no context.
type Values struct {
	Context context.Context
	Blobs   store.Blobs
	Nonce   func() uint64
	// InlineBytes is the size of the largest value that is stored in a row.
	InlineBytes int
	Owner       string
	Expires     time.Time
}

func wrapStorageError(err error) error {
	if err == nil {
		return nil
	}
	return &value.StorageError{Err: err}
}

// Create implements value.Blobs.
func (v *Values) Create(content io.Reader) (string, error) {
	name := FormatBase32(v.Nonce(), 13) + FormatBase32(v.Nonce(), 13)
	return name, v.putBlob(name, content)
}

func (v *Values) putBlob(name string, content io.Reader) error {
	return wrapStorageError(v.Blobs.Put(v.Context, store.BlobKey{Owner: v.Owner, Name: name}, content, v.Expires))
}

// Open implements value.Blobs.
func (v *Values) Open(name string) (io.ReadCloser, error) {
	content, err := v.Blobs.Get(v.Context, store.BlobKey{Owner: v.Owner, Name: name})
	return content, wrapStorageError(err)
}

// CopyBlobsFrom copies the named blobs of sourceOwner. If that is v.Owner, it renews their expiry.
func (v *Values) CopyBlobsFrom(sourceOwner string, names []string) error {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		err := v.Blobs.Copy(v.Context, store.BlobKey{Owner: sourceOwner, Name: name}, store.BlobKey{Owner: v.Owner, Name: name}, v.Expires)
		if err != nil {
			return wrapStorageError(err)
		}
	}
	return nil
}

// StoreEncoded stores a value whose blobs v already owns.
func (v *Values) StoreEncoded(encoded Encoded) (Payload, error) {
	payload := Payload{Data: encoded.Data, HasReferences: len(encoded.Blobs) > 0}
	if len(encoded.Data) <= v.InlineBytes {
		return payload, nil
	}
	payload.Data, payload.Blob = nil, deriveBlobName(encoded.Data)
	return payload, v.putBlob(payload.Blob, bytes.NewReader(encoded.Data))
}

// StoreValue encodes and stores content.
func (v *Values) StoreValue(content value.Value) (Payload, error) {
	encoded, err := Encode(content)
	if err != nil {
		return Payload{}, err
	}
	return v.StoreEncoded(encoded)
}

// LoadValue decodes a payload of this owner.
func (v *Values) LoadValue(payload Payload) (value.Value, error) {
	if payload.Blob != "" {
		return value.ReadBlob(v, payload.Blob)
	}
	content, err := value.Decode(payload.Data, v)
	return content, wrapStorageError(err)
}

// LoadValueFrom decodes a payload of sourceOwner. With copyBlobs it first copies
// the blobs that the value refers to; otherwise v must already have them.
func (v *Values) LoadValueFrom(sourceOwner string, payload Payload, copyBlobs bool) (value.Value, error) {
	source := *v
	source.Owner = sourceOwner
	content, err := source.LoadValue(payload)
	if err != nil || !payload.HasReferences {
		return content, err
	}
	encoded, err := Encode(content)
	if err == nil && copyBlobs {
		err = v.CopyBlobsFrom(sourceOwner, encoded.Blobs)
	}
	if err != nil {
		return nil, err
	}
	return value.Decode(encoded.Data, v)
}

// StoreRows stores the row encoding of rows as a payload.
func (v *Values) StoreRows(rows any) (Payload, error) {
	return v.StoreValue(value.Bytes(store.Marshal(rows)))
}

// LoadRows decodes a payload from StoreRows into target.
func (v *Values) LoadRows(payload Payload, target any) error {
	content, err := v.LoadValue(payload)
	if err != nil {
		return err
	}
	data, _ := content.(value.Bytes)
	return store.Unmarshal(data, target)
}
