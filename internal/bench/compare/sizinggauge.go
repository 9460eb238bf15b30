package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/weirmq/weir/internal/bench/proc"
)

// sampleEvery is how many allocated bytes a sample of a node's heap stands for.
const sampleEvery = 8192

// sizedNode is a node whose heap can be read.
type sizedNode struct {
	*brokerProcess
	adminPort int
	token     string
	startCPU  time.Duration
}

func (z *sizer) startNode(ctx context.Context, id int) (node sizedNode, err error) {
	weir := z.weirWith(fmt.Sprintf("cluster: {name: %s, node_id: node%d, kafka: {brokers: [%q]}, redis: {addresses: [%q]}}\n",
		sizingCluster, id, z.kafka.address, z.redis.address))
	configure := weir.configure
	weir.configure = func(at site) string {
		node.adminPort = at.sparePort
		return configure(at)
	}
	node.token = rand.Text() + rand.Text()
	weir.transport, weir.env = "tcp", []string{"WEIR_ADMIN__TOKEN=" + node.token, fmt.Sprint("GODEBUG=memprofilerate=", sampleEvery)}
	if node.brokerProcess, err = z.start(ctx, weir); err == nil {
		node.startCPU = node.cpuTime()
	}
	return node, err
}

// stop lets the node hand its work over.
func (n sizedNode) stop(ctx context.Context) error {
	if err := n.command.Process.Signal(os.Interrupt); err != nil {
		return err
	}
	select {
	case <-n.exited:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// cpuTime is 0 once the node has ended.
func (n sizedNode) cpuTime() time.Duration { return cpuTimeOf(n.pid()) }

func cpuTimeOf(pid int) time.Duration {
	usage, _ := proc.Read(pid)
	return usage.CPU
}

func (z *sizer) cpuTimes() [4]time.Duration {
	return [...]time.Duration{z.own.cpuTime(), z.other.cpuTime(), cpuTimeOf(z.kafka.PID()), cpuTimeOf(z.redis.PID())}
}

// weigh returns the bytes in the same order.
func (z *sizer) weigh(ctx context.Context) (bytes [4]float64, err error) {
	var errs [4]error
	bytes[0], errs[0] = z.own.liveHeap(ctx)
	bytes[1], errs[1] = z.other.liveHeap(ctx)
	bytes[2], errs[2] = z.kafkaBytes()
	bytes[3], errs[3] = z.redisBytes(ctx)
	return bytes, errors.Join(errs[:]...)
}

// liveHeap is 0 once the node has ended.
func (n sizedNode) liveHeap(ctx context.Context) (float64, error) {
	select {
	case <-n.exited:
		return 0, nil
	default:
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/api/v1/debug/pprof/heap?gc=1&debug=1", n.adminPort), nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+n.token)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	profile, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return 0, errors.Join(err, fmt.Errorf("a node's heap profile: %s", response.Status))
	}
	return sumHeap(string(profile)), nil
}

// sumHeap adds up a profile in text, without the index's caches, which have a bound.
func sumHeap(profile string) (total float64) {
	_, samples, _ := strings.Cut(profile, "\n")
	for sample := range strings.SplitSeq(samples, "\n\n") {
		var count, bytes float64
		if _, err := fmt.Sscanf(sample, "%g: %g", &count, &bytes); err == nil && count > 0 && !strings.Contains(sample, "cockroachdb/") {
			total += bytes / -math.Expm1(-bytes/count/sampleEvery) // the chance that one such object is sampled
		}
	}
	return total
}

func (z *sizer) kafkaBytes() (total float64, err error) {
	segments, err := filepath.Glob(filepath.Join(z.rig.dir, "kafka-*", "data", sizingCluster+".*", "*.log"))
	for _, segment := range segments {
		if info, gone := os.Stat(segment); gone == nil {
			total += float64(info.Size())
		}
	}
	return total, err
}

func (z *sizer) redisBytes(ctx context.Context) (used float64, err error) {
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{z.redis.address}, DisableCache: true, ForceSingleClient: true})
	if err != nil {
		return 0, err
	}
	defer client.Close()
	info, err := client.Do(ctx, client.B().Info().Section("memory").Build()).ToString()
	if _, figure, _ := strings.Cut(info, "used_memory_dataset:"); err == nil {
		_, err = fmt.Sscan(figure, &used)
	}
	return used, err
}
