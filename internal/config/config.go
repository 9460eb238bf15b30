// Package config reads the program's configuration: defaults, then a YAML or
// JSON file, then WEIR_ variables, then flags. The Config type is the schema.
// Each source is checked against it before the layers are merged, so that a
// mistake can be reported at the line, variable or flag that holds it.
package config

// Config is the whole configuration. Beside its key, a field's tags may give
// the words that it accepts (oneof).
type Config struct {
	DataDir      Path                 `yaml:"data_dir"`
	Listeners    map[string]Listener  `yaml:"listeners"`
	Admin        Admin                `yaml:"admin"`
	Auth         Auth                 `yaml:"auth,omitempty"`
	ACL          *ACL                 `yaml:"acl,omitempty"`
	Extensions   map[string]Extension `yaml:"extensions,omitempty"`
	Integrations map[string]Extension `yaml:"integrations,omitempty"`
	Clients      Clients              `yaml:"clients,omitempty"`
	Shared       Shared               `yaml:"shared,omitempty"`
	Limits       Limits               `yaml:"limits,omitempty"`
	Rates        Rates                `yaml:"rates,omitempty"`
	Cluster      *Cluster             `yaml:"cluster,omitempty"`
	Log          Log                  `yaml:"log"`

	// File is the file that was read, if any.
	File string `yaml:"-"`
	// Warnings are about settings that were passed over.
	Warnings []string `yaml:"-"`

	// text is what File held.
	text    []byte
	bundled Bundled
	origins origins
}

// Listener is one address that MQTT clients connect to.
type Listener struct {
	Type               string    `yaml:"type" oneof:"tcp tls ws wss"`
	Address            Address   `yaml:"address"`
	Path               string    `yaml:"path,omitempty"`
	AllowedOrigins     []string  `yaml:"allowed_origins,omitempty"`
	CertFile           Path      `yaml:"cert_file,omitempty"`
	KeyFile            Path      `yaml:"key_file,omitempty"`
	Certificates       []KeyPair `yaml:"certificates,omitempty"`
	ClientCAFile       Path      `yaml:"client_ca_file,omitempty"`
	ClientCertOptional bool      `yaml:"client_cert_optional,omitempty"`
	CRLFile            Path      `yaml:"crl_file,omitempty"`
	ProxyProtocol      bool      `yaml:"proxy_protocol,omitempty"`
	TrustedProxies     []Network `yaml:"trusted_proxies,omitempty"`
	Auth               *Auth     `yaml:"auth,omitempty"`
}

// KeyPair is a further certificate of a listener.
type KeyPair struct {
	CertFile Path `yaml:"cert_file"`
	KeyFile  Path `yaml:"key_file"`
}

// Admin configures the HTTP server for operators.
type Admin struct {
	Address  Address `yaml:"address"`
	Token    Secret  `yaml:"token,omitempty"`
	CertFile Path    `yaml:"cert_file,omitempty"`
	KeyFile  Path    `yaml:"key_file,omitempty"`
}

// Auth says who may connect.
type Auth struct {
	// Anonymous is nil if it was not set, which differs from false on loopback.
	Anonymous *bool    `yaml:"anonymous,omitempty"`
	Chain     []string `yaml:"chain,omitempty"`
}

// Clients assigns client types, and says whose a session is.
type Clients struct {
	Applications        []string `yaml:"applications,omitempty"`
	AllowIdentityChange bool     `yaml:"allow_identity_change"`
}

// Shared configures shared subscriptions.
type Shared struct {
	Strategy string `yaml:"strategy,omitempty" oneof:"round_robin by_publisher"`
}

// Limits are core.Limits with units. Zero leaves the broker's default.
type Limits struct {
	PacketSize      Size     `yaml:"packet_size,omitempty"`
	TopicLevels     int      `yaml:"topic_levels,omitempty"`
	Subscriptions   int      `yaml:"subscriptions,omitempty"`
	ConnectTimeout  Duration `yaml:"connect_timeout,omitempty"`
	Connections     int      `yaml:"connections,omitempty"`
	ReceiveMaximum  int      `yaml:"receive_maximum,omitempty"`
	Inflight        int      `yaml:"inflight,omitempty"`
	TopicAliases    int      `yaml:"topic_aliases,omitempty"`
	KeepAlive       Duration `yaml:"keep_alive,omitempty"`
	SessionExpiry   Duration `yaml:"session_expiry,omitempty"`
	Sessions        int      `yaml:"sessions,omitempty"`
	Applications    int      `yaml:"applications,omitempty"`
	QueueMessages   int      `yaml:"queue_messages,omitempty"`
	QueueBytes      Size     `yaml:"queue_bytes,omitempty"`
	QueueBudget     Size     `yaml:"queue_budget,omitempty"`
	MailboxMessages int      `yaml:"mailbox_messages,omitempty"`
	MailboxBytes    Size     `yaml:"mailbox_bytes,omitempty"`
	MailboxAge      Duration `yaml:"mailbox_age,omitempty"`
	StreamAge       Duration `yaml:"stream_age,omitempty"`
	BacklogBudget   Size     `yaml:"backlog_budget,omitempty"`
}

// Log configures the log on standard error.
type Log struct {
	Level  string `yaml:"level" oneof:"debug info warn error"`
	Format string `yaml:"format" oneof:"text json"`
}
