//go:build !linux

package main

import (
	"errors"
	"os"
	"os/exec"
)

var errNeedsLinux = errors.New("the comparison pins processes and reads /proc, so it needs Linux; `weir bench` runs anywhere")

func prepareHost() (brokerCPU, loadCPU int, err error) { return 0, 0, errNeedsLinux }

func startPinned(*exec.Cmd, ...int) error { return errNeedsLinux }

func machineTime() (all, stolen float64) { return 0, 0 }

func bypassCache(*os.File) {}

func syncData(*os.File) error { return errNeedsLinux }

func describeMachine(string) (string, error) { return "", errNeedsLinux }
