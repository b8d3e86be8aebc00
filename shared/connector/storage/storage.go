// Package storage is the file store that each host provides for its project.
package storage

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
	"github.com/tadka/tadka/shared/connector/s3"
	"github.com/tadka/tadka/shared/value"
)

const (
	// Kind is the name of the connection kind.
	Kind = "storage"
	// BucketRoot precedes each key in a stack's bucket. No blob has it as its owner.
	BucketRoot = "storage/"
	// GrantResource stands for the objects under BucketRoot in an action.Grant.
	GrantResource = "${Tadka::Storage}"
)

// Connector offers the storage connection, its actions and storage.new_files.
func Connector() action.Connector {
	family := filestore.Family{Name: Kind, Kinds: []string{Kind, "folder", "s3"}, ExampleConnection: "files", BuildGrants: s3.BuildObjectGrants}
	return family.NewConnector(connection)
}

var connection = action.DefineConnection(action.ConnectionKind{
	Name:    Kind,
	Help:    "The project's own files, in the local store or the stack's bucket. Every storage connection of an environment has the same files.",
	Example: "{}\n",
	Grants: func(*value.Record) []action.Grant {
		actions := []string{"s3:AbortMultipartUpload", "s3:DeleteObject", "s3:GetObject", "s3:GetObjectTagging", "s3:PutObject", "s3:PutObjectTagging"}
		return []action.Grant{{Actions: actions, Resources: []string{GrantResource}}}
	},
}, func(ctx context.Context, host action.Host, _ struct{}) (action.Connection, error) {
	switch location := host.Storage; {
	case location.Directory != "":
		return newLocalStore(location.Directory), nil
	case location.Bucket != "":
		cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(location.Region))
		if err != nil {
			return nil, err
		}
		return bucketStore{s3.NewBucket(cfg, s3.BucketOptions{Name: location.Bucket, Root: BucketRoot})}, nil
	}
	return nil, filestore.Errorf("this host has no file storage")
})

// normalizePath treats a leading slash as the root of the store.
func normalizePath(keyOrPrefix string) string { return strings.TrimLeft(keyOrPrefix, "/") }

type bucketStore struct{ filestore.Store }

func (bucketStore) NormalizePath(keyOrPrefix string) string { return normalizePath(keyOrPrefix) }

// GetLocation is constant, so poll cursors stay valid in a restored stack.
func (bucketStore) GetLocation() string { return Kind }
