package console

import (
	"bytes"
	"compress/gzip"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
)

func packed(text string) *fstest.MapFile {
	var data bytes.Buffer
	writer := gzip.NewWriter(&data)
	_, _ = writer.Write([]byte(text)) // a buffer takes all
	writer.Close()
	return &fstest.MapFile{Data: data.Bytes()}
}

func get(s site, path, header, value string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set(header, value)
	s.ServeHTTP(reply, request)
	return reply
}

func TestFilesAreCompressedAndCachedUnderAStrictPolicy(t *testing.T) {
	script := packed("script")
	s := site{fstest.MapFS{"files/bundle/index.html.gz": packed("page"), "files/bundle/assets/console-A1.js.gz": script}}

	for accepted, want := range map[string]string{"": "script", "br, gzip;q=0": "script", "gzip, br": string(script.Data), "br,GZIP;q=0.5": string(script.Data)} {
		reply := get(s, "/assets/console-A1.js", "Accept-Encoding", accepted)
		if reply.Body.String() != want || (reply.Header().Get("Content-Encoding") == "gzip") == (want == "script") {
			t.Errorf("for %q: %q, %v", accepted, reply.Body, reply.Header())
		}
		if !strings.Contains(reply.Header().Get("Cache-Control"), "immutable") {
			t.Errorf("an asset is not cached: %v", reply.Header())
		}
	}

	page := get(s, "/", "Accept", "*/*").Header()
	sent := page.Get("Content-Security-Policy")
	if page.Get("Cache-Control") != "no-cache" || !strings.HasPrefix(sent, "default-src 'none'; script-src 'self';") || strings.Contains(sent, "unsafe") {
		t.Errorf("the page has %v", page)
	}
	if status := get(s, "/", "If-None-Match", page.Get("ETag")).Code; status != http.StatusNotModified {
		t.Errorf("an unchanged page got %d", status)
	}
	if reply := get(s, "/assets/console-OLD.js", "Accept-Encoding", "gzip"); reply.Code != http.StatusNotFound || reply.Header().Get("Cache-Control") != "" {
		t.Errorf("an absent file got %d, %v", reply.Code, reply.Header())
	}
}

func TestABuildWithoutTheConsoleSaysHowToGetIt(t *testing.T) {
	page, err := fs.ReadFile(files, "files/absent/index.html")
	if err != nil {
		t.Fatal(err)
	}
	reply := get(site{fstest.MapFS{"files/absent/index.html": {Data: page}}}, "/", "Accept-Encoding", "gzip")
	if reply.Code != http.StatusOK || reply.Header().Get("Content-Encoding") != "" || !strings.Contains(reply.Body.String(), "make console") {
		t.Errorf("got %d, %v, %s", reply.Code, reply.Header(), reply.Body)
	}
}
