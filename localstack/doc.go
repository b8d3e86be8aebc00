// Package localstack is the end-to-end suite. It drives the real tadka command,
// and runs each scenario on the local host and on AWS, which is the endpoint in
// TADKA_ENDPOINT or else the rig.
//
// The test project is every testdata/*.txtar, laid over one another. To add a
// scenario, put its recipes in one of them and write a test that calls
// onBothHosts. The AWS host has one deployment, which parallel scenarios share,
// so a scenario that stops, pauses, edits or lists a recipe needs its own.
package localstack
