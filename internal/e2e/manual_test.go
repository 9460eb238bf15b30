package e2e

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	manualCode    = regexp.MustCompile("(?ms)^```.*?^```")
	manualLink    = regexp.MustCompile(`\]\(([^)#\s]*)(?:#([^)\s]*))?\)`)
	manualHeading = regexp.MustCompile(`(?m)^#+ (.*)`)
	// manualMention is a page's name in a comment or a message.
	manualMention = regexp.MustCompile(`\bdocs/[\w-]+\.md\b`)
	notInAnchor   = regexp.MustCompile(`[^\w -]`)
)

// manualFiles returns the text of the repository's pages, code and configurations, by path.
func manualFiles(t *testing.T, root fs.FS) map[string]string {
	files := map[string]string{}
	read := []string{".md", ".go", ".proto", ".yaml", ".ts", ".tsx", ".mk"}
	built := []string{"bin", "dist", "node_modules", "target", ".cache", ".git", ".build"}
	for _, top := range []string{"README.md", "cmd", "core", "docs", "examples", "integrations", "internal", "plugins", "policies", "sdk"} {
		check(t, fs.WalkDir(root, top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case entry != nil && entry.IsDir() && slices.Contains(built, entry.Name()):
				return fs.SkipDir
			case err != nil || entry.IsDir() || !slices.Contains(read, path.Ext(name)):
				return err
			}
			text, err := fs.ReadFile(root, name)
			files[name] = string(text)
			return err
		}))
	}
	return files
}

// manualAnchors returns those that GitHub makes of a page's headings.
func manualAnchors(page string) (anchors []string) {
	for _, heading := range manualHeading.FindAllStringSubmatch(manualCode.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func TestManualHasNoDeadLinkAndNoPageOutsideItsIndex(t *testing.T) {
	root := os.DirFS("../..")
	files := manualFiles(t, root)
	for name, text := range files {
		for _, page := range manualMention.FindAllString(text, -1) {
			if files[page] == "" {
				t.Errorf("%s names %s, which does not exist", name, page)
			}
		}
		if path.Ext(name) != ".md" {
			continue
		}
		if path.Dir(name) == "docs" && !strings.Contains(files["README.md"], "]("+name+")") {
			t.Errorf("README.md does not list %s", name)
		}
		for _, link := range manualLink.FindAllStringSubmatch(manualCode.ReplaceAllString(text, ""), -1) {
			target, anchor := name, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			if strings.Contains(link[1], "://") {
				continue
			}
			if _, err := fs.Stat(root, target); err != nil || anchor != "" && !slices.Contains(manualAnchors(files[target]), anchor) {
				t.Errorf("%s has a dead link: %s", name, link[0][1:])
			}
		}
	}
}
