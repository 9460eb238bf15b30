package kafka

import (
	"fmt"
	"os"
	"strings"
)

// security returns the protocol of the clients' listener, and its properties.
func (o Options) security() (protocol string, properties []string, err error) {
	set := func(key, value string) {
		properties = append(properties, "listener.name.clients."+key+"="+strings.ReplaceAll(value, "\n", `\n`))
	}
	for key, file := range map[string]string{
		"ssl.keystore.certificate.chain": o.CertFile,
		"ssl.keystore.key":               o.KeyFile,
		"ssl.truststore.certificates":    o.ClientCAFile,
	} {
		if file == "" {
			continue
		}
		pem, err := os.ReadFile(file)
		if err != nil {
			return "", nil, err
		}
		set(key, string(pem))
	}
	protocol = "PLAINTEXT"
	if o.CertFile != "" {
		protocol = "SSL"
		set("ssl.keystore.type", "PEM")
	}
	if o.ClientCAFile != "" {
		set("ssl.truststore.type", "PEM")
		set("ssl.client.auth", "required")
	}
	if o.Username != "" {
		const modules = "org.apache.kafka.common.security."
		protocol = "SASL_" + protocol
		set("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512")
		set("plain.sasl.jaas.config", fmt.Sprintf("%splain.PlainLoginModule required user_%s=%q;", modules, o.Username, o.Password))
		set("scram-sha-256.sasl.jaas.config", modules+"scram.ScramLoginModule required;")
		set("scram-sha-512.sasl.jaas.config", modules+"scram.ScramLoginModule required;")
	}
	return protocol, properties, nil
}
