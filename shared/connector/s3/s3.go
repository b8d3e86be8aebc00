// Package s3 is the file store in an S3 bucket.
package s3

import (
	"context"
	"errors"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/filestore"
	"github.com/tadka/tadka/shared/connector/folder"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers the s3 and folder connections, the s3 actions and s3.new_files.
func Connector() action.Connector {
	family := filestore.Family{Name: "s3", Kinds: []string{"s3", "folder"}, ExampleConnection: "files", BuildGrants: BuildObjectGrants}
	return family.NewConnector(bucketConnection, folder.Connection)
}

type bucketSettings struct {
	Bucket          string         `input:"bucket,required" help:"The bucket's name."`
	Region          string         `input:"region" help:"The bucket's region. Unless set, the stack's or your profile's."`
	Endpoint        string         `input:"endpoint" help:"The URL of an emulator, or of another service that speaks S3."`
	AccessKeyID     action.Setting `input:"access_key_id" help:"With secret_access_key, used instead of the recipe's role or your profile."`
	SecretAccessKey action.Secret  `input:"secret_access_key" help:"The secret of access_key_id."`
}

var bucketName = regexp.MustCompile(`^[\w.-]{3,255}$`)

var bucketConnection = action.DefineConnection(action.ConnectionKind{
	Name:    "s3",
	Help:    "An Amazon S3 bucket, through the recipe's role.",
	Example: "bucket: acme-orders\nregion: eu-west-1\n",
	Check: func(s *value.Record) error {
		if name, ok := s.Get("bucket").(value.String); ok && !bucketName.MatchString(string(name)) {
			return &value.Mismatch{Path: "bucket", Problem: "must be a bucket's name alone, with no s3:// and no path"}
		}
		if (s.Get("access_key_id") == nil) != (s.Get("secret_access_key") == nil) {
			return errors.New("give both access_key_id and secret_access_key, or neither")
		}
		return web.CheckURL(s, "endpoint")
	},
	// Without it, S3 answers 403 for a missing file.
	Grants: func(s *value.Record) []action.Grant { return buildGrants(s, "", "s3:ListBucket") },
}, openBucket)

// buildGrants returns none for a folder, and for a bucket that has its own credentials.
func buildGrants(connection *value.Record, suffix string, actions ...string) []action.Grant {
	name, ok := connection.Get("bucket").(value.String)
	if !ok || connection.Get("access_key_id") != nil {
		return nil
	}
	return []action.Grant{{Actions: actions, Resources: []string{"arn:${AWS::Partition}:s3:::" + string(name) + suffix}}}
}

// BuildObjectGrants returns the grants for iamActions on the objects of an s3 connection, and none for another kind.
func BuildObjectGrants(connection *value.Record, iamActions ...string) []action.Grant {
	return buildGrants(connection, "/*", iamActions...)
}

func openBucket(ctx context.Context, host action.Host, s bucketSettings) (action.Connection, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(s.Region))
	if err != nil {
		return nil, err
	}
	if cfg.Region == "" {
		return nil, action.Errorf(action.TypeInput, "no AWS region is set; give the connection a region, or set AWS_REGION")
	}
	if s.SecretAccessKey != "" {
		id, err := s.AccessKeyID.Reveal(ctx, host.Secrets)
		if err != nil {
			return nil, err
		}
		secret, err := host.Secrets.Reveal(ctx, s.SecretAccessKey)
		if err != nil {
			return nil, err
		}
		cfg.Credentials = credentials.NewStaticCredentialsProvider(id, secret, "")
	}
	return NewBucket(cfg, BucketOptions{Name: s.Bucket, Endpoint: s.Endpoint}), nil
}
