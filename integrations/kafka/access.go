package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"

	"github.com/weirmq/weir/integrations/internal/secure"
)

const dialTime = 4 * time.Second

// access is how to get into a Kafka.
type access struct {
	brokers  []string
	clientID string
	tls      *tls.Config
	login    login
}

func newAccess(c config, files map[string][]byte) (a access, err error) {
	a = access{brokers: c.Brokers, clientID: c.ClientID, login: c.SASL}
	secured := c.TLS.Config != secure.Config{}
	if c.TLS.Enabled != nil {
		secured = *c.TLS.Enabled
	}
	if secured {
		a.tls, err = c.TLS.Load(files)
	}
	return a, err
}

// settings are sarama's. It takes no context, so its connections are closed when
// life ends, which fails whatever waits on them.
func (a access) settings(life context.Context) *sarama.Config {
	s := sarama.NewConfig()
	s.Version = sarama.MaxVersion // each request is lowered to what the broker knows
	s.ClientID = a.clientID
	s.Net.Proxy.Enable, s.Net.Proxy.Dialer = true, dialer{life, a.tls}
	if sasl := &s.Net.SASL; a.login != (login{}) {
		sasl.Enable, sasl.Version, sasl.User, sasl.Password = true, sarama.SASLHandshakeV1, a.login.Username, a.login.Password
		sasl.Mechanism = a.login.mechanism()
		sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramLogin{hash: hashes[sasl.Mechanism]} }
	}
	return s
}

type dialer struct {
	life context.Context
	tls  *tls.Config
}

func (d dialer) Dial(network, address string) (net.Conn, error) {
	plain := &net.Dialer{Timeout: dialTime}
	dial := plain.DialContext
	if d.tls != nil {
		dial = (&tls.Dialer{NetDialer: plain, Config: d.tls}).DialContext
	}
	conn, err := dial(d.life, network, address)
	if err != nil {
		return nil, err
	}
	return tied{conn, context.AfterFunc(d.life, func() { _ = conn.Close() })}, nil
}

// tied is a connection that a context will close.
type tied struct {
	net.Conn
	untie func() bool
}

func (t tied) Close() error {
	t.untie()
	return t.Conn.Close()
}

var hashes = map[sarama.SASLMechanism]scram.HashGeneratorFcn{
	sarama.SASLTypePlaintext: nil, sarama.SASLTypeSCRAMSHA256: scram.SHA256, sarama.SASLTypeSCRAMSHA512: scram.SHA512,
}

func (l login) mechanism() sarama.SASLMechanism {
	return sarama.SASLMechanism(strings.ToUpper(l.Mechanism))
}

func (l login) check() error {
	switch _, known := hashes[l.mechanism()]; {
	case l == login{}:
	case !known:
		return errors.New("config.sasl.mechanism: must be plain, scram-sha-256 or scram-sha-512")
	case l.Username == "" || l.Password == "":
		return errors.New("config.sasl: needs a username and a password")
	}
	return nil
}

type scramLogin struct {
	hash scram.HashGeneratorFcn
	*scram.ClientConversation
}

// Begin does not normalize the name and password, as Kafka does not.
func (s *scramLogin) Begin(username, password, actAs string) error {
	client, err := s.hash.NewClientUnprepped(username, password, actAs)
	if err != nil {
		return err
	}
	s.ClientConversation = client.NewConversation()
	return nil
}
