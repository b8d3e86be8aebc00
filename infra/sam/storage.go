package sam

import (
	"fmt"
	"strconv"

	"github.com/tadka/tadka/infra/aws"
)

// The table and the bucket are retained even if the stack's creation rolls back,
// because deletion protection or an object would make that rollback fail. Their
// names are generated, so a stack of the same name can be created again.

func (s *stack) addTable() {
	settings := s.project.AWS
	if settings.ExistingTable != "" {
		s.table = settings.ExistingTable
		return
	}
	encryption := object{"SSEEnabled": true}
	if settings.KMSKey != "" {
		encryption["SSEType"], encryption["KMSMasterKeyId"] = "KMS", settings.KMSKey
	}
	table := object{
		"BillingMode":                      "PAY_PER_REQUEST",
		"DeletionProtectionEnabled":        true,
		"SSESpecification":                 encryption,
		"TimeToLiveSpecification":          object{"AttributeName": aws.AttrExpires, "Enabled": true},
		"PointInTimeRecoverySpecification": object{"PointInTimeRecoveryEnabled": true},
	}
	throughput := object{}
	setUnlessZero(throughput, "ReadUnitsPerSecond", settings.WarmReadUnits)
	setUnlessZero(throughput, "WriteUnitsPerSecond", settings.WarmWriteUnits)
	var attributes, indexes []object
	for _, keys := range aws.Keys {
		attributes = append(attributes,
			object{"AttributeName": keys.Partition, "AttributeType": "S"}, object{"AttributeName": keys.Sort, "AttributeType": "S"})
		tableOrIndex := table
		if keys.Index != "" {
			tableOrIndex = object{"IndexName": keys.Index, "Projection": object{"ProjectionType": "KEYS_ONLY"}}
			indexes = append(indexes, tableOrIndex)
		}
		tableOrIndex["KeySchema"] = []object{{"AttributeName": keys.Partition, "KeyType": "HASH"}, {"AttributeName": keys.Sort, "KeyType": "RANGE"}}
		if len(throughput) > 0 {
			tableOrIndex["WarmThroughput"] = throughput
		}
	}
	table["AttributeDefinitions"], table["GlobalSecondaryIndexes"] = attributes, indexes
	s.add("Table", "AWS::DynamoDB::Table", table).onRemoval("Retain")
}

func (s *stack) addBucket() {
	settings := s.project.AWS
	if settings.ExistingBucket != "" {
		s.bucket = settings.ExistingBucket
		return
	}
	rules := []object{{"Id": "unfinished-uploads", "Status": "Enabled", "AbortIncompleteMultipartUpload": object{"DaysAfterInitiation": 1}}}
	for _, days := range aws.KeepDays {
		rules = append(rules, object{
			"Id": fmt.Sprintf("%s-%d", aws.KeepTag, days), "Status": "Enabled", "ExpirationInDays": days,
			"TagFilters": []object{{"Key": aws.KeepTag, "Value": strconv.Itoa(days)}},
		})
	}
	if s.project.Console.IsHosted {
		rules = append(rules, object{"Id": aws.DownloadOwner, "Status": "Enabled", "ExpirationInDays": 1, "Prefix": aws.DownloadOwner + "/"})
	}
	encryption := object{"ServerSideEncryptionByDefault": object{"SSEAlgorithm": "AES256"}}
	if settings.KMSKey != "" {
		encryption = object{"BucketKeyEnabled": true, "ServerSideEncryptionByDefault": object{"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": settings.KMSKey}}
	}
	s.add("Bucket", "AWS::S3::Bucket", object{
		"BucketEncryption": object{"ServerSideEncryptionConfiguration": []object{encryption}},
		"PublicAccessBlockConfiguration": object{
			"BlockPublicAcls": true, "BlockPublicPolicy": true, "IgnorePublicAcls": true, "RestrictPublicBuckets": true,
		},
		"LifecycleConfiguration": object{"Rules": rules},
	}).onRemoval("Retain")

	denyPlaintext := statement{
		isDeny: true, actions: []string{"s3:*"}, resources: []string{s.getBucketARN(), s.getBucketARN() + "/*"},
		condition: object{"Bool": object{"aws:SecureTransport": "false"}},
	}.encode()
	denyPlaintext["Principal"] = "*"
	s.add("BucketPolicy", "AWS::S3::BucketPolicy", object{"Bucket": sub(s.bucket), "PolicyDocument": document(denyPlaintext)}).onRemoval("Retain")
}
