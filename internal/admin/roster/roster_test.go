package roster

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestSpreadsheetsReadLikeACleanFile(t *testing.T) {
	const (
		clean = "username,client_id,password,grant\nzoë,007,\"a,;\"\"b\",\n,pump,x,\"{\"\"type\"\":\"\"device\"\"}\"\n"
		want  = `[{"username":"zoë","client_id":"007","password":"a,;\"b"},{"client_id":"pump","password":"x","grant":{"type":"device"}}]`
	)
	with := func(separator string) string { return strings.NewReplacer(",;", ",;", ",", separator).Replace(clean) }
	wide := ""
	for _, unit := range utf16.Encode([]rune("\ufeff" + with("\t"))) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	for name, text := range map[string]string{
		"clean": clean, "semicolons": with(";"), "typed": with(", "), "UTF-16 with tabs": wide, "a sep line": "sep=;\n" + with(";"),
		"BOM and CRLF":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"header":        strings.Replace(clean, "username,client_id,password", `"User Name", Client-ID ,PASSWORD`, 1),
		"title":         "\"Devices, March\",,,\n,,,\n" + clean,
		"empty rows":    strings.ReplaceAll(clean, "\n", "\n\n, ,,\n"),
		"empty columns": strings.ReplaceAll(clean, "\n", ",,\n"),
		"joined":        clean + "username,client_id,password,grant",
	} {
		entries, err := Read([]byte(text))
		if got, _ := json.Marshal(entries); string(got) != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestMistakesAreNamedByLineWithoutTheirCells(t *testing.T) {
	const head = "Title\n\nusername,password,grant\n"
	for text, want := range map[string]string{
		"":                                       "line 1: there is no header",
		"a,s3cret\n":                             "line 1: there is no header",
		"a,s3cret\n" + head:                      "line 1: a row above the header (line 4)",
		"username,password,grnat\n":              `line 1: column 3, "grnat", is not one of`,
		"username,password,Password\n":           "is there twice",
		head:                                     "line 3: no credential",
		head + "zo\xeb,s3cret":                   "line 4 is not UTF-8",
		head + "a,s3cret,,x":                     "line 4: column 4 has a value and no name",
		head + "a, s3cret\n\nb,x,s3cret":         "put`\nline 6: the grant is not",
		head + "a,x\nb,\"s3cret\nc,y\n":          "line 5: a quotation mark",
		head + "b,\"s3cret\nc,y\"\n":             "line 4: column 2 runs over",
		head + "3.5E+14,s3cret":                  "line 4: column 1 has a number",
		head + strings.Repeat("a,x\n", 10_000+1): "line 10004: a file may have",
	} {
		if _, err := Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}
