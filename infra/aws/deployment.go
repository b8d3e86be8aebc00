package aws

import (
	"context"
	"fmt"
	"net/http"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/store"
)

// The settings that locate a deployment. Each is an output of the stack, and
// an environment variable of each function, as Variable names it.
const (
	SettingStack       = "Stack"
	SettingProject     = "Project"
	SettingEnvironment = "Environment"
	SettingTable       = "Table"
	SettingBucket      = "Bucket"
	SettingWaits       = "Waits" // the state machine's ARN
)

// The outputs of a stack that the command reads.
const (
	OutputLogs        = "Logs"
	OutputDeadLetters = "DeadLetters"
	// OutputGatewayURL is also a setting of each function whose recipe has a callback.
	OutputGatewayURL = "GatewayUrl"
)

// InlineBytes is the largest value kept in a row. DynamoDB bills each
// kilobyte written, and S3 each request, and they cost the same near here.
const InlineBytes = 8 << 10

// parallel is the most requests that one call of a port makes at once. A
// flush of async calls then takes two rounds.
const parallel = 128

// Deployment is the ports of one stack.
type Deployment struct {
	Names       Names
	Project     string
	Environment string
	Store       *Store
	Blobs       *Blobs
	Transport   *Transport
	Secrets     *Secrets
	Storage     action.StorageLocation
}

// Open makes a deployment's clients from its settings. It calls nothing.
func Open(cfg sdk.Config, setting func(name string) string) (*Deployment, error) {
	for _, name := range []string{SettingStack, SettingProject, SettingEnvironment, SettingTable, SettingBucket, SettingWaits} {
		if setting(name) == "" {
			return nil, fmt.Errorf("the setting %s is missing", name)
		}
	}
	names := Names(setting(SettingStack))
	return &Deployment{
		Names:       names,
		Project:     setting(SettingProject),
		Environment: setting(SettingEnvironment),
		Store:       NewStore(cfg, setting(SettingTable)),
		Blobs:       NewBlobs(cfg, setting(SettingBucket)),
		Transport:   NewTransport(cfg, names, setting(SettingWaits)),
		Secrets:     NewSecrets(cfg, SecretPrefix(setting(SettingProject), setting(SettingEnvironment))),
		Storage:     action.StorageLocation{Bucket: setting(SettingBucket), Region: cfg.Region},
	}, nil
}

// Config is the part of the engine's configuration that the deployment decides.
func (d *Deployment) Config() engine.Config {
	return engine.Config{
		Store: d.Store, Blobs: d.Blobs, Transport: d.Transport, Storage: d.Storage, CodeRunner: d.Transport,
		Clock: store.SystemClock{}, InlineBytes: InlineBytes, IsMetered: true,
	}
}

// LoadConfig finds the region and the credentials as every AWS tool does.
func LoadConfig(ctx context.Context) (sdk.Config, error) {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost = 2*parallel, parallel
	})
	return config.LoadDefaultConfig(ctx, config.WithHTTPClient(client))
}
