// Package bench holds only benchmarks of whole jobs, on the local host with its
// default durability, through HTTP and the operations that people use.
package bench
