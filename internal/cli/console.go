package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/weirmq/weir/internal/admin"
	"github.com/weirmq/weir/internal/admin/api"
	"github.com/weirmq/weir/internal/console"
)

// inviteToConsole returns the banner's lines about the console, and the code of the
// link in them. Output that is no terminal is likely a log, so it gets a link only
// if that is of no use from another machine.
func inviteToConsole(web *admin.Server, output io.Writer) (linkCode, lines string) {
	private := web.OnLoopback()
	if file, isFile := output.(*os.File); isFile {
		private = private && !isJournal(file) || term.IsTerminal(int(file.Fd()))
	}
	return consoleLines(web.URL(), console.Built(), private)
}

// isJournal reports whether systemd's journal takes the file, where other users of
// this machine read it. The variable is inherited, so its inode must be the file's.
func isJournal(file *os.File) bool {
	_, inode, _ := strings.Cut(os.Getenv("JOURNAL_STREAM"), ":")
	target, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", file.Fd()))
	return err == nil && strings.HasSuffix(target, ":["+inode+"]")
}

func consoleLines(server string, built, private bool) (linkCode, lines string) {
	switch {
	case !built:
		return "", fmt.Sprintf("This build has no web console; %s says how to get it.", server)
	case private:
		linkCode = api.NewLinkCode()
		return linkCode, fmt.Sprintf("Open the console. This link logs in once, within %.0f minutes:\n  %s", api.LinkTime.Minutes(), api.LinkURL(server, linkCode))
	}
	return "", fmt.Sprintf("The console is at %s. For a link that logs in, run:\n  %s ctl console link", server, shellWord(os.Args[0]))
}
