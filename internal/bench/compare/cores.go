package main

import (
	"context"
	"fmt"
	"sync"
)

func growCores(ctx context.Context, s *session) (rows [][]string, err error) {
	for qos := range 2 {
		one, two, apart := fmt.Sprint("one core, QoS ", qos), fmt.Sprint("two cores, QoS ", qos), fmt.Sprint("two brokers, QoS ", qos)
		fanIns := s.coreBenchmark(fmt.Sprintf("FanIns/q%d", qos))
		group := []entry{
			s.benchmarkEntry(one, throughput, fanIns, s.brokerCPU), s.benchmarkEntry(two, throughput, fanIns, s.brokerCPU, s.loadCPU),
			single(apart, weirName, throughput, func(ctx context.Context) outcome { return s.tryApart(ctx, fanIns) }),
		}
		if err := s.interleave(ctx, s.rounds, group); err != nil {
			return nil, err
		}
		of := func(row string) figure { return s.figure(row, weirName, throughput) }
		title := fmt.Sprintf("Eight fan-ins at QoS %d on two cores, deliveries/s; two brokers with a core each reach %s", qos, throughput.cell(of(apart)))
		rows = append(rows, s.goalRow(title, goal{metric: throughput, times: 1.6}, of(two), of(one), "on one"))
	}
	return rows, nil
}

// tryApart adds up two brokers that share only the machine: the limit of one on both cores.
func (s *session) tryApart(ctx context.Context, b goBenchmark) outcome {
	b.flags = append(b.flags, fmt.Sprint("-duration=", s.duration/3))
	var (
		both    sync.WaitGroup
		results [2]outcome
	)
	for i, cpu := range []int{s.brokerCPU, s.loadCPU} {
		both.Go(func() { results[i] = b.try(ctx, s.rig.dir, cpu) })
	}
	both.Wait()
	if void := results[0].Void + results[1].Void; void != "" {
		return outcome{Void: void}
	}
	return outcome{Figures: map[string]float64{throughput.name: results[0].Figures[throughput.name] + results[1].Figures[throughput.name]}}
}
