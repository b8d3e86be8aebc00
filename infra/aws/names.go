// Package aws is the engine's ports on DynamoDB, S3, Lambda, EventBridge and
// Step Functions, and the names and messages that a stack's parts agree on.
package aws

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"
)

const (
	// MaxName is the longest name of a function or a schedule.
	MaxName = 64
	maxSlug = 32
)

// Names derives the names of a stack's resources from the stack's own name.
// A stack's name has no underscore, so two stacks never share one.
type Names string

// Function is the name of a recipe's function.
func (n Names) Function(recipe string) string { return n.Prefix() + Slug(recipe) }

// CodeFunction is the name of the function that runs a recipe's code in one language. The space makes it end in a hash.
func (n Names) CodeFunction(recipe, language string) string {
	return n.Function(recipe + " " + language)
}

// Prefix starts the name of each function, and of each folder's bus.
func (n Names) Prefix() string { return string(n) + "_" }

func (n Names) Sweeper() string     { return n.Prefix() + "_sweeper" }
func (n Names) Gateway() string     { return n.Prefix() + "_gateway" }
func (n Names) Console() string     { return n.Prefix() + "_console" }
func (n Names) Waits() string       { return n.Prefix() + "_waits" }
func (n Names) DeadLetters() string { return n.Prefix() + "_dead-letters" }

// Layer is the name of the layer that holds a runtime variant.
func (n Names) Layer(variant string) string { return n.Prefix() + "_runtime-" + variant }

// Bus is the bus that carries the hints for a folder's recipes.
func (n Names) Bus(folder string) string {
	if folder == "" {
		return n.Prefix() + "_hints"
	}
	return n.Prefix() + Slug(folder)
}

// Folder is the folder that holds a recipe, or empty at the top of the project.
func Folder(recipe string) string {
	folder, _ := path.Split(recipe)
	return strings.TrimSuffix(folder, "/")
}

var (
	plainName = regexp.MustCompile(`^[a-z0-9-]+(/[a-z0-9-]+)*$`)
	unusable  = regexp.MustCompile(`[^a-z0-9-]+`)
)

// Slug is a recipe's or a folder's name as part of a name in AWS or on disk.
// One that is long, or would be ambiguous, ends in a hash.
func Slug(name string) string {
	if len(name) <= maxSlug && plainName.MatchString(name) {
		return strings.ReplaceAll(name, "/", "_")
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("__%x", sum[:4])
	readable := unusable.ReplaceAllString(strings.ToLower(path.Base(name)), "-")
	return readable[:min(len(readable), maxSlug-len(suffix))] + suffix
}

// SecretPrefix starts the name of each of an environment's secrets.
func SecretPrefix(project, environment string) string {
	return "tadka/" + Slug(project) + "/" + Slug(environment) + "/"
}
