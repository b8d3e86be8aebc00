package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"github.com/tadka/tadka/shared/secret"
)

// secretAge is how long a running function may go on using a replaced secret.
const secretAge = time.Minute

// Secrets is secret.Source on Secrets Manager.
type Secrets struct {
	// KMSKey encrypts the secrets that Put creates. Nil is the AWS managed key.
	KMSKey *string

	client *secretsmanager.Client
	prefix string

	mu    sync.Mutex
	cache map[string]cachedSecret
}

type cachedSecret struct {
	text string
	read time.Time
}

// NewSecrets keeps each secret under its name with a prefix from SecretPrefix.
func NewSecrets(cfg sdk.Config, prefix string) *Secrets {
	client := secretsmanager.NewFromConfig(cfg, func(o *secretsmanager.Options) { o.Retryer = patient() })
	return &Secrets{client: client, prefix: prefix, cache: map[string]cachedSecret{}}
}

func (s *Secrets) Get(ctx context.Context, name string) (string, error) {
	s.mu.Lock()
	cached := s.cache[name]
	s.mu.Unlock()
	if time.Since(cached.read) < secretAge {
		return cached.text, nil
	}
	out, err := s.client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: new(s.prefix + name)})
	if hasCode(err, "ResourceNotFoundException") {
		return "", fmt.Errorf("%w: Secrets Manager has no %s", secret.ErrMissing, s.prefix+name)
	} else if err != nil {
		return "", err
	}
	text := sdk.ToString(out.SecretString) + string(out.SecretBinary) // it has one or the other
	s.remember(name, text)
	return text, nil
}

func (s *Secrets) Put(ctx context.Context, name, text string) error {
	in := &secretsmanager.PutSecretValueInput{SecretId: new(s.prefix + name), SecretString: &text}
	if !utf8.ValidString(text) { // a string travels as JSON, which would change its bytes
		in.SecretString, in.SecretBinary = nil, []byte(text)
	}
	_, err := s.client.PutSecretValue(ctx, in)
	if hasCode(err, "ResourceNotFoundException") {
		_, err = s.client.CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: in.SecretId, KmsKeyId: s.KMSKey, SecretString: in.SecretString, SecretBinary: in.SecretBinary})
	}
	if err == nil {
		s.remember(name, text)
	}
	return err
}

// List may miss the changes of the last five minutes.
func (s *Secrets) List(ctx context.Context) ([]string, error) {
	var names []string
	pages := secretsmanager.NewListSecretsPaginator(s.client, &secretsmanager.ListSecretsInput{
		Filters: []types.Filter{{Key: types.FilterNameStringTypeName, Values: []string{s.prefix}}},
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, entry := range page.SecretList {
			if name, ok := strings.CutPrefix(sdk.ToString(entry.Name), s.prefix); ok {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names, nil
}

// Has says whether a secret is set, without reading it. Unlike List, it is up to date.
func (s *Secrets) Has(ctx context.Context, name string) (bool, error) {
	out, err := s.client.DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: new(s.prefix + name)})
	if hasCode(err, "ResourceNotFoundException") {
		return false, nil
	}
	return err == nil && out.DeletedDate == nil, err
}

// Refresh makes the next Get of that name ask Secrets Manager.
func (s *Secrets) Refresh(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.cache, name)
}

func (s *Secrets) remember(name, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cache[name] = cachedSecret{text, time.Now()}
}
