package config

import (
	"time"

	"github.com/weirmq/weir/core"
)

// Cluster makes the broker one node of a cluster.
type Cluster struct {
	Name       string   `yaml:"name"`
	NodeID     string   `yaml:"node_id"`
	Lease      Duration `yaml:"lease"`
	DrainTime  Duration `yaml:"drain_time,omitempty"`
	Partitions int      `yaml:"partitions"`
	Kafka      Kafka    `yaml:"kafka"`
	Redis      Redis    `yaml:"redis"`
}

// Kafka says how to reach a cluster's Kafka, and how to use it.
type Kafka struct {
	Brokers      []string  `yaml:"brokers"`
	Replication  int       `yaml:"replication,omitempty"`
	StreamBudget Size      `yaml:"stream_budget,omitempty"`
	TLS          ClientTLS `yaml:"tls,omitempty"`
	SASL         SASL      `yaml:"sasl,omitempty"`
}

// SASL is a login to Kafka.
type SASL struct {
	Mechanism string `yaml:"mechanism" oneof:"plain scram-sha-256 scram-sha-512"`
	Username  string `yaml:"username"`
	Password  Secret `yaml:"password"`
}

// Redis says how to reach a cluster's Redis.
type Redis struct {
	Addresses []string  `yaml:"addresses"`
	Username  string    `yaml:"username,omitempty"`
	Password  Secret    `yaml:"password,omitempty"`
	DB        Index     `yaml:"db,omitempty"`
	Buckets   int       `yaml:"buckets,omitempty"`
	TLS       ClientTLS `yaml:"tls,omitempty"`
	Sentinel  Sentinel  `yaml:"sentinel,omitempty"`
}

// Sentinel says how to ask Redis Sentinel for the primary.
type Sentinel struct {
	Master   string `yaml:"master"`
	Username string `yaml:"username,omitempty"`
	Password Secret `yaml:"password,omitempty"`
}

// ClientTLS secures the connections to Kafka or Redis.
type ClientTLS struct {
	// Enabled is nil if it was not set, and then follows from the other keys.
	Enabled    *bool  `yaml:"enabled,omitempty"`
	CAFile     Path   `yaml:"ca_file,omitempty"`
	CertFile   Path   `yaml:"cert_file,omitempty"`
	KeyFile    Path   `yaml:"key_file,omitempty"`
	ServerName string `yaml:"server_name,omitempty"`
}

func defaultCluster() *Cluster {
	d := core.DefaultCluster()
	return &Cluster{Name: d.Name, NodeID: d.NodeID, Lease: Duration(d.Lease), Partitions: d.Partitions}
}

func (c *Cluster) options() *core.Cluster {
	if c == nil {
		return nil
	}
	k, r := c.Kafka, c.Redis
	return &core.Cluster{
		Name: c.Name, NodeID: c.NodeID, Lease: time.Duration(c.Lease), Partitions: c.Partitions,
		Kafka: core.Kafka{
			Brokers: k.Brokers, Replication: k.Replication, StreamBudget: int64(k.StreamBudget), TLS: k.TLS.options(),
			SASL: core.SASL{Mechanism: k.SASL.Mechanism, Username: k.SASL.Username, Password: string(k.SASL.Password)},
		},
		Redis: core.Redis{
			Addresses: r.Addresses, Username: r.Username, Password: string(r.Password), DB: int(r.DB), Buckets: r.Buckets, TLS: r.TLS.options(),
			Sentinel: core.Sentinel{Master: r.Sentinel.Master, Username: r.Sentinel.Username, Password: string(r.Sentinel.Password)},
		},
	}
}

func (t ClientTLS) options() *core.ClientTLS {
	if t == (ClientTLS{}) || t.Enabled != nil && !*t.Enabled {
		return nil
	}
	return &core.ClientTLS{CAFile: string(t.CAFile), CertFile: string(t.CertFile), KeyFile: string(t.KeyFile), ServerName: t.ServerName}
}
