package flow

import (
	"slices"
	"testing"
)

func TestQuestionsShareARequestButNeverOneThatHasLeft(t *testing.T) {
	left, arrive := make(chan struct{}, 2), make(chan struct{})
	c := Convoy[int, []int]{Lanes: 1, Send: func(questions []int) ([]int, error) {
		left <- struct{}{}
		<-arrive
		return questions, nil
	}}
	trips := []*Trip[int, []int]{c.Join(1)}
	<-left
	trips = append(trips, c.Join(2), c.Join(3))
	close(arrive)
	for i, want := range [][]int{{1}, {2, 3}, {2, 3}} {
		if got, _ := trips[i].Wait(t.Context()); !slices.Equal(got, want) {
			t.Errorf("question %d went with %d, want %d", i+1, got, want)
		}
	}
}
