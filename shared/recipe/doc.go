// Package recipe turns a project's YAML into checked plans, which the engine runs.
package recipe
