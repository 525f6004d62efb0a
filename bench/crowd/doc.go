// Package crowd holds the tests that put many sessions, and ill-behaved ones, on
// a real gateway, ring and shard, and hold what they get to the simulator's model.
package crowd
