// Package simulation holds only tests. They run the real engine on generated
// recipes, with a virtual clock and hostile ports, and check its promises.
// Everything follows from a seed:
//
//	go test ./shared/simulation -seeds 100000 -timeout 2h
//	go test ./shared/simulation -run Promises -seed 4711 -v
//	go test ./shared/simulation -run TestRestartOracle -seed 4711 -v
package simulation
