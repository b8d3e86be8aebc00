package recipe

import (
	"cmp"
	"maps"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/source"
)

// The values of AWSSettings.Gateway.Type.
const (
	GatewayFunctionURL = "url"
	GatewayHTTPAPI     = "http_api"
)

// Limits of the `aws` and `lambda` settings.
const (
	MaxReservedConcurrency = 100_000
	// MinWarmReadUnits and MinWarmWriteUnits are the warm throughput of a new table, which cannot be lowered.
	MinWarmReadUnits  = 12_000
	MinWarmWriteUnits = 4_000
	MaxWarmUnits      = 10_000_000
	// maxTagCount leaves room in AWS's 50 for the tag that SAM adds.
	maxTagCount = 49
)

// AWSSettings are the `aws` settings of a project. They affect the template, and no plan.
type AWSSettings struct {
	PermissionsBoundary, RolePath, KMSKey string
	Tags                                  map[string]string
	ExistingTable, ExistingBucket         string
	// TemplateText is the content of the file that `template` names.
	TemplateText                  string
	HasTracing, HasRecipeMetrics  bool
	WarmReadUnits, WarmWriteUnits int
	Gateway                       GatewaySettings
	SweeperReservedConcurrency    int
}

// GatewaySettings are the settings under `aws.gateway`.
type GatewaySettings struct {
	Type, Domain, Certificate string
	ReservedConcurrency       int
}

// textFormat is the syntax of a text setting.
type textFormat struct {
	pattern     *regexp.Regexp
	description string
}

var (
	policyFormat      = textFormat{regexp.MustCompile(`^arn:aws[a-z-]*:iam::(\d{12}|aws):policy/[\w+=,./@-]+$`), "the ARN of an IAM policy"}
	rolePathFormat    = textFormat{regexp.MustCompile(`^/([\w+=,./@-]{1,510}/)?$`), "a path that starts and ends with /"}
	kmsKeyFormat      = textFormat{regexp.MustCompile(`^arn:aws[a-z-]*:kms:[a-z\d-]+:\d{12}:key/[\w-]+$`), "the ARN of a KMS key (not of an alias)"}
	tableFormat       = textFormat{regexp.MustCompile(`^[\w.-]{3,255}$`), "the name of a DynamoDB table"}
	bucketFormat      = textFormat{regexp.MustCompile(`^[a-z\d][a-z\d.-]{1,61}[a-z\d]$`), "the name of an S3 bucket"}
	domainFormat      = textFormat{regexp.MustCompile(`^([a-z\d]([a-z\d-]*[a-z\d])?\.)+[a-z][a-z\d-]+$`), "a domain name in lower case"}
	certificateFormat = textFormat{regexp.MustCompile(`^arn:aws[a-z-]*:acm:[a-z\d-]+:\d{12}:certificate/[\w-]+$`), "the ARN of an ACM certificate"}
	tagFormat         = textFormat{regexp.MustCompile(`^[\pL\pN\p{Zs}_.:/=+@-]*$`), "text of letters, digits, spaces and _ . : / = + - @"}
)

func (f textFormat) parseText(n *source.Node) string {
	text := n.AsText()
	if n.Is(source.Scalar) && !f.pattern.MatchString(text) {
		n.Errorf("%s must be %s, not %s", n.GetLabel(), f.description, n.Describe())
	}
	return text
}

// overrideSetting sets target to parse(n), or to its zero value if n is null. An absent n leaves target unchanged.
func overrideSetting[T any](target *T, n *source.Node, parse func(*source.Node) T) {
	switch {
	case n == nil:
	case n.IsNull():
		*target = *new(T)
	default:
		*target = parse(n)
	}
}

func parseReservedConcurrency(n *source.Node) int { return n.AsInt(1, MaxReservedConcurrency) }

// overrideAWS returns settings with each key of the `aws` mapping n applied.
func (c *compiler) overrideAWS(settings AWSSettings, n *source.Node) AWSSettings {
	n.Only("aws", "permissions_boundary", "role_path", "kms_key", "tags", "existing_table", "existing_bucket",
		"gateway", "sweeper", "warm_throughput", "tracing", "recipe_metrics", "template")
	overrideSetting(&settings.PermissionsBoundary, n.Get("permissions_boundary"), policyFormat.parseText)
	overrideSetting(&settings.RolePath, n.Get("role_path"), rolePathFormat.parseText)
	overrideSetting(&settings.KMSKey, n.Get("kms_key"), kmsKeyFormat.parseText)
	overrideSetting(&settings.ExistingTable, n.Get("existing_table"), tableFormat.parseText)
	overrideSetting(&settings.ExistingBucket, n.Get("existing_bucket"), bucketFormat.parseText)
	overrideSetting(&settings.HasTracing, n.Get("tracing"), (*source.Node).AsBool)
	overrideSetting(&settings.HasRecipeMetrics, n.Get("recipe_metrics"), (*source.Node).AsBool)
	overrideSetting(&settings.TemplateText, n.Get("template"), c.readTemplateFragment)
	overrideSetting(&settings.Tags, n.Get("tags"), func(tags *source.Node) map[string]string { return mergeTags(settings.Tags, tags) })
	overrideSetting(&settings.Gateway, n.Get("gateway"), parseGatewaySettings)
	overrideSetting(&settings.SweeperReservedConcurrency, n.Get("sweeper"), func(sweeper *source.Node) int {
		sweeper.Only("sweeper", "reserved_concurrency")
		return parseReservedConcurrency(sweeper.Get("reserved_concurrency"))
	})
	if throughput := n.Get("warm_throughput"); throughput != nil {
		throughput.Only("warm_throughput", "read", "write")
		settings.WarmReadUnits = throughput.Get("read").AsInt(MinWarmReadUnits, MaxWarmUnits)
		settings.WarmWriteUnits = throughput.Get("write").AsInt(MinWarmWriteUnits, MaxWarmUnits)
	}
	return settings
}

func parseGatewaySettings(n *source.Node) GatewaySettings {
	n.Only("gateway", "type", "domain", "certificate", "reserved_concurrency")
	gateway := GatewaySettings{
		Type: n.Get("type").AsChoice(GatewayFunctionURL, GatewayHTTPAPI), ReservedConcurrency: parseReservedConcurrency(n.Get("reserved_concurrency")),
	}
	if domainKey := cmp.Or(n.Get("domain"), n.Get("certificate")); domainKey != nil {
		gateway.Domain = domainFormat.parseText(n.Need("a gateway with a certificate", "domain"))
		gateway.Certificate = certificateFormat.parseText(n.Need("a gateway with a domain", "certificate"))
		if gateway.Type != GatewayHTTPAPI {
			domainKey.GetHead().Errorf("%s needs type: %s, since a function URL cannot have a custom domain", domainKey.GetLabel(), GatewayHTTPAPI)
		}
	}
	return gateway
}

func mergeTags(inherited map[string]string, n *source.Node) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, inherited)
	for _, pair := range n.Entries() {
		key, text := tagFormat.parseText(pair.Key), tagFormat.parseText(pair.Value)
		if key == "" || utf8.RuneCountInString(key) > 128 || utf8.RuneCountInString(text) > 256 || strings.HasPrefix(strings.ToLower(key), "aws:") {
			pair.Key.Errorf("a tag's key must have 1 to 128 characters and not start with aws:, and its value at most 256")
		}
		tags[key] = text
	}
	if len(tags) > maxTagCount {
		n.GetHead().Errorf("there are %d tags, and the maximum is %d", len(tags), maxTagCount)
	}
	return tags
}

func (c *compiler) readTemplateFragment(n *source.Node) string {
	if n.AsText() == "" {
		return ""
	}
	text, _ := c.readNamed(n)
	return text
}

// overrideLambda returns settings with each key of the `lambda` mapping n applied.
func overrideLambda(settings plan.Lambda, n *source.Node) plan.Lambda {
	n.Only("lambda", "memory", "timeout", "vpc", "storage", "reserved_concurrency", "policies")
	settings.Memory = cmp.Or(n.Get("memory").AsInt(128, 10240), settings.Memory)
	settings.Timeout = cmp.Or(n.Get("timeout").AsDurationInRange(10*time.Second, plan.DefaultLambdaTimeout).Truncate(time.Second), settings.Timeout)
	settings.Storage = cmp.Or(n.Get("storage").AsInt(512, 10240), settings.Storage)
	overrideSetting(&settings.ReservedConcurrency, n.Get("reserved_concurrency"), parseReservedConcurrency)
	overrideSetting(&settings.Policies, n.Get("policies"), func(policies *source.Node) (arns []string) {
		for _, item := range policies.AsList() {
			arns = append(arns, policyFormat.parseText(item))
		}
		return arns
	})
	if vpc := n.Get("vpc"); vpc != nil {
		settings.Subnets, settings.SecurityGroups = nil, nil
		if !vpc.IsNull() {
			vpc.Only("vpc", "subnets", "security_groups")
			settings.Subnets, settings.SecurityGroups = awsIDs(vpc.Need("vpc", "subnets"), "subnet-"), awsIDs(vpc.Need("vpc", "security_groups"), "sg-")
		}
	}
	return settings
}

func awsIDs(n *source.Node, prefix string) (ids []string) {
	for _, item := range n.AsList() {
		if ids = append(ids, item.AsText()); item.Is(source.Scalar) && !strings.HasPrefix(item.Text, prefix) {
			item.Errorf("%s takes ids that start with %s", n.GetLabel(), prefix)
		}
	}
	if n != nil && len(ids) == 0 {
		n.GetHead().Errorf("%s needs at least one id", n.GetLabel())
	}
	return ids
}
