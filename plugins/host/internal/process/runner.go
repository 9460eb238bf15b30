package process

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
)

// shortestCertificate is the length from which go-plugin takes a greeting's sixth
// field for one.
const shortestCertificate = 51

// The rest of go-plugin's runner.Runner.

// Stdout holds the greeting alone: all other output goes to the log.
func (p *osProcess) Stdout() io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		_, _ = io.WriteString(writer, <-p.greeting+"\n")
		_ = writer.Close()
	}()
	return reader
}

func (p *osProcess) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }
func (p *osProcess) Name() string          { return p.command.Path }

func (*osProcess) Diagnose(context.Context) string { return "" }

func (p *osProcess) ID() string {
	if p.command.Process == nil {
		return ""
	}
	return strconv.Itoa(p.command.Process.Pid)
}

func (p *osProcess) Wait(context.Context) error {
	<-p.exited
	return nil
}

func (p *osProcess) Kill(context.Context) error {
	p.kill(nil)
	return nil
}

// PluginToHost is the last chance to refuse a greeting: go-plugin panics on a
// certificate that it did not ask for.
func (p *osProcess) PluginToHost(network, address string) (string, string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if parts := strings.Split(p.greeted, "|"); !mutualTLS && len(parts) > 5 && len(parts[5]) >= shortestCertificate {
		return "", "", errors.New("it offers a certificate; have it serve without TLS, and do not set PLUGIN_CLIENT_CERT")
	}
	return network, address, nil
}

func (*osProcess) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
