package process

import (
	"context"
	"io"
	"strconv"
	"strings"
)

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

func (*osProcess) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (*osProcess) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
