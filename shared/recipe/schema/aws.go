package schema

import "github.com/tadka/tadka/shared/recipe"

var (
	reservedConcurrency = described("The concurrency that is reserved for the function, and its maximum.", between(1, recipe.MaxReservedConcurrency))

	lambda = described("The Lambda function on AWS.", mapping(object{
		"memory":               described("In MB.", between(128, 10240)),
		"timeout":              described("Of one invocation, up to 15m.", duration),
		"storage":              described("The size of /tmp, in MB.", between(512, 10240)),
		"reserved_concurrency": orNull(reservedConcurrency),
		"policies":             described("The ARNs of managed policies for the function's role.", orNull(oneOrMany(text))),
		"vpc":                  orNull(mapping(object{"subnets": oneOrMany(text), "security_groups": oneOrMany(text)}, "subnets", "security_groups")),
	}))

	awsSettings = described("The stack on AWS.", mapping(object{
		"permissions_boundary": described("The ARN of the permissions boundary of every role.", orNull(text)),
		"role_path":            described("The IAM path of every role and policy.", orNull(text)),
		"kms_key":              described("The ARN of the KMS key that encrypts the stack's data.", orNull(text)),
		"tags":                 described("Tags for every resource that takes them.", orNull(mapOf(text))),
		"existing_table":       described("The name of a retained or restored table to use.", orNull(text)),
		"existing_bucket":      described("The name of a retained bucket to use.", orNull(text)),
		"tracing":              described("Whether functions and waits send traces to X-Ray.", orNull(boolean)),
		"recipe_metrics":       described("Whether job metrics are also reported for each recipe.", orNull(boolean)),
		"template":             described("A CloudFormation file that is merged into the root template.", orNull(text)),
		"sweeper":              mapping(object{"reserved_concurrency": reservedConcurrency}),
		"gateway": mapping(object{
			"type":                 choice(recipe.GatewayFunctionURL, recipe.GatewayHTTPAPI),
			"domain":               described("The custom domain of an HTTP API.", text),
			"certificate":          described("The ARN of the domain's ACM certificate.", text),
			"reserved_concurrency": reservedConcurrency,
		}),
		"warm_throughput": described("The units a second that the table accepts without scaling up.", mapping(object{
			"read": between(recipe.MinWarmReadUnits, recipe.MaxWarmUnits), "write": between(recipe.MinWarmWriteUnits, recipe.MaxWarmUnits),
		})),
	}))
)
