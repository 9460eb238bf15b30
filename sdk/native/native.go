// Package native speaks the protocol of native.proto, over go-plugin and gRPC. It
// has both ends, for a program that hosts plugins or answers their calls as bytes.
// An extension written in Go needs only package serve.
package native

import (
	"context"
	"errors"
	"math"
	"os"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

const (
	service = "weir.native.v1.Plugin"
	method  = "Exchange"
	// window is fixed, as gRPC would otherwise measure the link with a ping of its
	// own for nearly every batch.
	window = 4 << 20
)

// Version is the protocol's, as a plugin states it in go-plugin's handshake.
const Version = 1

var handshake = plugin.HandshakeConfig{ProtocolVersion: Version, MagicCookieKey: "WEIR_PLUGIN", MagicCookieValue: "weir.native.v1"}

// StartedAsPlugin reports whether a broker has started this program.
func StartedAsPlugin() bool { return os.Getenv(handshake.MagicCookieKey) == handshake.MagicCookieValue }

// ClientConfig returns the settings of go-plugin's client that the protocol fixes.
func ClientConfig() *plugin.ClientConfig {
	return &plugin.ClientConfig{
		HandshakeConfig:  handshake,
		Plugins:          plugin.PluginSet{},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		GRPCDialOptions:  []grpc.DialOption{grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window)},
	}
}

// Open is the broker's side: it opens the stream to a plugin that has started.
func Open(client *plugin.Client, host Handler) (*Peer, error) {
	connected, err := client.Client()
	if err != nil {
		return nil, err
	}
	description := &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}
	s, err := connected.(*plugin.GRPCClient).Conn.NewStream(context.Background(), description, "/"+service+"/"+method, grpc.ForceCodecV2(newCodec()))
	if err != nil {
		return nil, err
	}
	return newPeer(s, func(*Peer) Handler { return host }), nil
}

// Serve is the plugin's side. It calls extension when the broker opens the stream,
// and returns when the stream has ended or cannot be offered.
func Serve(extension func(broker *Peer) Handler) {
	s := &server{extension: extension, done: make(chan struct{}, 2)}
	go func() {
		plugin.Serve(&plugin.ServeConfig{
			HandshakeConfig: handshake,
			Plugins:         plugin.PluginSet{service: s},
			Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, DisableTime: true}),
			GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
				return grpc.NewServer(append(options, grpc.ForceServerCodecV2(newCodec()), grpc.MaxRecvMsgSize(math.MaxInt32),
					grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window))...)
			},
		})
		s.done <- struct{}{}
	}()
	<-s.done
}

type server struct {
	plugin.NetRPCUnsupportedPlugin
	extension func(*Peer) Handler
	taken     atomic.Bool
	done      chan struct{}
}

func (s *server) GRPCServer(_ *plugin.GRPCBroker, registry *grpc.Server) error {
	registry.RegisterService(&grpc.ServiceDesc{
		ServiceName: service,
		Streams:     []grpc.StreamDesc{{StreamName: method, Handler: s.exchange, ServerStreams: true, ClientStreams: true}},
	}, nil)
	return nil
}

func (*server) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.ErrUnsupported
}

func (s *server) exchange(_ any, stream grpc.ServerStream) error {
	if s.taken.Swap(true) {
		return errors.New("this plugin already has its broker")
	}
	<-newPeer(stream, s.extension).Ended()
	s.done <- struct{}{}
	return nil
}

// codec passes batches as they are, and leaves go-plugin's own messages to protobuf.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if batch, ok := message.(*[]byte); ok {
		return mem.BufferSlice{mem.SliceBuffer(*batch)}, nil
	}
	return c.CodecV2.Marshal(message)
}

func (c codec) Unmarshal(data mem.BufferSlice, message any) error {
	if batch, ok := message.(*[]byte); ok {
		*batch = data.Materialize()
		return nil
	}
	return c.CodecV2.Unmarshal(data, message)
}
