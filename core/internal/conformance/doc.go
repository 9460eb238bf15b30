// Package conformance tests the running engine as clients see it: against the
// MQTT specifications, Weir's guarantees, and faults that brokers have shipped.
//
// Each test names the statements that it proves. A bare MQTT-3.3.1-5 is from
// MQTT 5.0; numbers from 3.1.1 say so. Package wire checks the rules that hold
// for every packet, such as Receive Maximum, on every connection of every test.
//
// The tests assume nothing about where a client is served, so they
//   - get connections only from the rig (the rig_*_test.go files),
//   - prove that a message is absent by receiving a later one, and
//   - wait for the engine's event before they move the fake clock.
//
// Each test runs on a lone node and then, unless -short is given, on a cluster
// with real Kafka and Redis, where consecutive clients and the connections of one
// client ID go to different nodes. -on=node or -on=cluster runs only one of them.
//
// A test's name picks its numbers of shards and partitions. To run every test
// on another layout, pass -layout=1, 2 or 3.
package conformance
