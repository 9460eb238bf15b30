// Package core is the Weir MQTT broker as a library: [New] opens a data folder
// and binds the listeners, [Broker.Run] serves until its context ends, and
// [Broker.Publish] sends messages from inside the program.
//
// A message is acknowledged only once it is synced to disk or, with
// [Options.Cluster], once Kafka has confirmed it.
package core
