//go:build unix

package localstack

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/infra/sam"
	"github.com/tadka/tadka/localstack/rig"
	"github.com/tadka/tadka/shared/engine"
)

var smokeTarget = flag.String("smoke-target", "rig",
	"where TestSmoke deploys: rig, or account (the AWS account of the current credentials, through the SAM CLI)")

const (
	smokeSecretName      = "SMOKE_TOKEN"
	stackDeletionTimeout = 10 * time.Minute
)

// smokeStack is the temporary stack of TestSmoke. Its project and its artifact bucket have the stack's name.
type smokeStack struct {
	t                      *testing.T
	name, projectDirectory string
	config                 sdk.Config
	// rig and env are nil for an AWS account.
	rig *rig.Rig
	env []string
}

func TestSmoke(t *testing.T) {
	t.Parallel()
	s := newSmokeStack(t)
	t.Cleanup(s.deleteResources)
	s.deploy()
	token, text := rand.Text(), generateLargeText()
	s.runTadka(token, "secrets", "set", smokeSecretName)

	id := s.postWebhook("hooks/order", token, fields{"text": text})
	var shown data
	eventually(t, "the webhook's job ends", func() bool {
		shown = parse(s.runTadka("", "--json", "jobs", "show", id))
		return shown.text("status") == "succeeded" || shown.text("status") == "failed"
	})
	equal(t, "status and results", []string{shown.text("status"), shown.text("result.sync"), shown.text("result.async")}, []any{"succeeded", len(text), len(text)})

	names := aws.Names(s.name)
	if s.rig != nil { // its rules do not fire
		_, err := aws.Ask[engine.SweepReport](t.Context(), aws.NewTransport(s.config, names, ""), names.Sweeper(), aws.Message{Sweep: true})
		must(t, err)
	}
	table := aws.NewStore(s.config, s.getOutput(aws.SettingTable))
	eventually(t, "the sweeper has run", func() bool {
		heartbeat, err := table.LastBeat(t.Context())
		must(t, err)
		return !heartbeat.At.IsZero()
	})
	t.Log(s.runTadka("", "doctor"))
}

func newSmokeStack(t *testing.T) *smokeStack {
	s := &smokeStack{t: t, name: "tadka-smoke-" + strings.ToLower(rand.Text()[:12]), projectDirectory: t.TempDir()}
	var err error
	switch *smokeTarget {
	case "account":
		s.config, err = aws.LoadConfig(t.Context())
		must(t, err)
	case "rig":
		s.rig, err = theRig()
		rig.Require(t, err)
		s.config, s.env = s.rig.Config(), s.rig.Env()
	default:
		t.Fatalf("-smoke-target is %q, expected rig or account", *smokeTarget)
	}
	must(t, cmp.Or(buildCommand(), buildBootstrap(), ownProject(t, "smoke", "$NAME", s.name).write(s.projectDirectory)))
	return s
}

// runProgram returns the standard output of a program that must succeed.
func (s *smokeStack) runProgram(stdin, program string, args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(s.t.Context(), program, args...)
	command.Dir, command.Stdin, command.Stderr = s.projectDirectory, strings.NewReader(stdin), &stderr
	command.Env = append(append(os.Environ(), s.env...), "SAM_CLI_TELEMETRY=0")
	output, err := command.Output()
	if err != nil {
		s.t.Fatalf("%s %s: %v\n%s%s", program, args, err, output, &stderr)
	}
	return string(output)
}

func (s *smokeStack) runTadka(stdin string, args ...string) string {
	s.t.Helper()
	return s.runProgram(stdin, binary("tadka"), append([]string{"--stack", s.name}, args...)...)
}

func (s *smokeStack) newS3Client() *s3.Client {
	return s3.NewFromConfig(s.config, func(options *s3.Options) { options.UsePathStyle = s.rig != nil })
}

func (s *smokeStack) deploy() {
	ctx, template := s.t.Context(), filepath.Join(s.projectDirectory, sam.TemplateFile)
	s.runTadka("", "build", "--arch", runtime.GOARCH)
	input := &s3.CreateBucketInput{Bucket: &s.name}
	if s.config.Region != "us-east-1" { // S3 rejects this region as a constraint
		input.CreateBucketConfiguration = &s3types.CreateBucketConfiguration{LocationConstraint: s3types.BucketLocationConstraint(s.config.Region)}
	}
	_, err := s.newS3Client().CreateBucket(ctx, input)
	must(s.t, err)
	if s.rig != nil {
		_, err = s.rig.Deploy(ctx, template, s.name)
		must(s.t, err)
		return
	}
	s.runProgram("", "sam", "deploy", "--stack-name", s.name, "--template-file", template, "--s3-bucket", s.name,
		"--region", s.config.Region, "--capabilities", "CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND")
}

func (s *smokeStack) getOutput(name string) string {
	described, err := cloudformation.NewFromConfig(s.config).DescribeStacks(s.t.Context(), &cloudformation.DescribeStacksInput{StackName: &s.name})
	must(s.t, err)
	for _, output := range described.Stacks[0].Outputs {
		if *output.OutputKey == name {
			return *output.OutputValue
		}
	}
	s.t.Fatalf("the stack has no output %s", name)
	return ""
}

// postWebhook returns the id of the job that the request started.
func (s *smokeStack) postWebhook(path, token string, body fields) string {
	text, err := json.Marshal(body)
	must(s.t, err)
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.getOutput(aws.OutputGatewayURL)+path, strings.NewReader(string(text)))
	must(s.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	client := http.DefaultClient
	if s.rig != nil {
		client = s.rig.NewHTTPClient()
	}
	response, err := client.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusAccepted {
		s.t.Fatalf("the webhook answered %s: %s (%v)", response.Status, reply, err)
	}
	return parse(string(reply)).text("job_id")
}

// deleteResources deletes the stack and everything that it retains. It continues after an error.
func (s *smokeStack) deleteResources() {
	ctx := context.Background()
	reportError := func(resource string, err error) {
		if err != nil {
			s.t.Errorf("%s may remain, and must be deleted manually: %v", resource, err)
		}
	}
	physicalIDs, err := s.deleteStack(ctx)
	reportError("the stack "+s.name, err)
	if !s.t.Failed() && (physicalIDs["Table"] == "" || physicalIDs["Bucket"] == "") {
		s.t.Errorf("the table or the bucket is not among the stack's resources: %v", physicalIDs)
	}
	if table := physicalIDs["Table"]; table != "" {
		client := dynamodb.NewFromConfig(s.config)
		_, updateErr := client.UpdateTable(ctx, &dynamodb.UpdateTableInput{TableName: &table, DeletionProtectionEnabled: new(false)})
		_, err = client.DeleteTable(ctx, &dynamodb.DeleteTableInput{TableName: &table})
		reportError("the table "+table, cmp.Or(updateErr, err))
	}
	for _, bucket := range []string{physicalIDs["Bucket"], s.name} {
		if bucket != "" {
			reportError("the bucket "+bucket, s.deleteBucket(ctx, bucket))
		}
	}
	secretID := aws.SecretPrefix(s.name, "sandbox") + smokeSecretName
	_, err = secretsmanager.NewFromConfig(s.config).DeleteSecret(ctx, &secretsmanager.DeleteSecretInput{SecretId: &secretID, ForceDeleteWithoutRecovery: new(true)})
	reportError("the secret "+secretID, err)
}

// deleteStack returns the physical ids that the stack's resources had, by logical id.
func (s *smokeStack) deleteStack(ctx context.Context) (map[string]string, error) {
	client := cloudformation.NewFromConfig(s.config)
	described, err := client.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &s.name})
	if err != nil {
		return nil, err
	}
	physicalIDs, stackID := map[string]string{}, described.Stacks[0].StackId
	listed, err := client.DescribeStackResources(ctx, &cloudformation.DescribeStackResourcesInput{StackName: &s.name})
	if err != nil {
		return nil, err
	}
	for _, resource := range listed.StackResources {
		physicalIDs[sdk.ToString(resource.LogicalResourceId)] = sdk.ToString(resource.PhysicalResourceId)
	}
	_, err = client.DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: stackID})
	if err != nil {
		return physicalIDs, err
	}
	waiter := cloudformation.NewStackDeleteCompleteWaiter(client, func(options *cloudformation.StackDeleteCompleteWaiterOptions) {
		options.MinDelay, options.MaxDelay = 2*time.Second, 5*time.Second
	})
	return physicalIDs, waiter.Wait(ctx, &cloudformation.DescribeStacksInput{StackName: stackID}, stackDeletionTimeout)
}

func (s *smokeStack) deleteBucket(ctx context.Context, bucket string) error {
	client := s.newS3Client()
	for pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &bucket}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, object := range page.Contents {
			_, err = client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &bucket, Key: object.Key})
			if err != nil {
				return err
			}
		}
	}
	_, err := client.DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: &bucket})
	return err
}
