package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

var (
	proportionalLine = regexp.MustCompile(`(?m)^Pss: +(\d+) kB`)
	residentLine     = regexp.MustCompile(`(?m)^Rss: +(\d+) kB`)
	writtenLine      = regexp.MustCompile(`(?m)^write_bytes: (\d+)`)
)

// ReadFamily returns the usage of a process together with all its descendants.
func ReadFamily(pid int) (Family, error) {
	family := Family{Processes: 1}
	for _, figure := range []struct {
		file string
		line *regexp.Regexp
		unit int64
		sum  *int64
	}{
		{"smaps_rollup", proportionalLine, 1024, &family.Proportional},
		{"smaps_rollup", residentLine, 1024, &family.Resident},
		{"io", writtenLine, 1, &family.Written},
	} {
		path := fmt.Sprintf("/proc/%d/%s", pid, figure.file)
		text, err := os.ReadFile(path)
		if err != nil {
			return Family{}, err
		}
		match := figure.line.FindSubmatch(text)
		if match == nil {
			return Family{}, fmt.Errorf("%s has no line like %s", path, figure.line)
		}
		count, _ := strconv.ParseInt(string(match[1]), 10, 64) // it is all digits
		*figure.sum = count * figure.unit
	}
	for _, id := range children(pid) {
		child, err := ReadFamily(id)
		if err != nil {
			return Family{}, err
		}
		family.Processes += child.Processes
		family.Proportional += child.Proportional
		family.Resident += child.Resident
		family.Written += child.Written
	}
	return family, nil
}

func children(pid int) (ids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is good
	for _, list := range lists {
		text, _ := os.ReadFile(list) // a thread that has ended passes its children on
		for word := range strings.FieldsSeq(string(text)) {
			if id, err := strconv.Atoi(word); err == nil {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
