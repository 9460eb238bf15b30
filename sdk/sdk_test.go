package sdk

import "testing"

func TestValidLevelRefusesWhatWouldWidenAFilter(t *testing.T) {
	for text, want := range map[string]bool{
		"sensor-1": true, "Room 7": true, "größe": true, "a$": true, "*": true,
		"": false, "+": false, "#": false, "a+b": false, "a/b": false, "/": false, "$SYS": false, "a\x00": false, "\xff": false,
	} {
		if got := ValidLevel(text); got != want {
			t.Errorf("ValidLevel(%q) = %v", text, got)
		}
	}
}

// An empty TopicRules allows nothing, while an absent one allows everything.
func TestEncodingKeepsEmptyApartFromAbsent(t *testing.T) {
	encoded, err := (&Grant{Publish: &TopicRules{}}).MarshalVT()
	if err != nil {
		t.Fatal(err)
	}
	var grant Grant
	if err := grant.UnmarshalVT(encoded); err != nil || grant.Publish == nil || grant.Subscribe != nil {
		t.Fatalf("decoded %+v, %v", grant, err)
	}
}
