package config

import (
	"strings"
	"testing"
)

// expectLines requires one line of err for each pattern, in which … is any text.
func expectLines(t *testing.T, err error, patterns ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", patterns)
	}
	lines := strings.Split(err.Error(), "\n")
	if len(lines) != len(patterns) {
		t.Fatalf("got:\n%v\nwant %q", err, patterns)
	}
	for i, rest := range lines {
		for n, part := range strings.Split(patterns[i], "…") {
			before, after, found := strings.Cut(rest, part)
			if rest = after; !found || n == 0 && before != "" {
				t.Fatalf("got  %s\nwant %s", lines[i], patterns[i])
			}
		}
	}
}

func TestMistakesInAFile(t *testing.T) {
	const listener = "listeners:\n  a.b:\n    address: 127.0.0.1:1\n"
	for text, want := range map[string]string{
		"log:\n  levl: info":                     `2: log.levl: unknown key…"level"`,
		"limits: {max_packet_size: 1MB}":         `1: limits.max_packet_size: unknown key…"packet_size"`,
		"dataDir: x":                             `1: dataDir: unknown key…"data_dir"`,
		"log:\nlevel: info":                      `2: level: unknown key…indentation…log.level`,
		"log.level: info":                        `1: log.level: …log: {level: ...}`,
		"log: {level: info}\n\nlog: {}":          `3: log: is already set at weir.yaml:1`,
		"{\"log\": {},\n \"log\": {}}":           `2: log: is already set at weir.yaml:1`,
		"log: debug":                             `1: log: must hold keys…"level: ..."`,
		"log:\n  level:debug":                    `2: log: …space after the colon`,
		" \n":                                    ` is empty`,
		"data_dir:\u00a0x\nlog: {}":              `1: not valid YAML…no-break space`,
		"```yaml\nlog: {}\n```":                  `1: not valid YAML…Markdown`,
		"data_dir: weir.yaml":                    `1: data_dir: …is a file`,
		"- log":                                  `1: must hold keys`,
		"log: {level: [info]}":                   `1: log.level: takes one value`,
		"log: {level: loud}":                     `1: log.level: "loud"…debug, info, warn, error`,
		"data_dir:":                              `1: data_dir: has no value`,
		"data_dir: “x”":                          `1: data_dir: …curly quote`,
		`data_dir: "C:\temp"`:                    `1: data_dir: …single quotes`,
		`data_dir: "C:\weir"`:                    `1: not valid YAML…single quotes`,
		"data_dir: !secret x":                    `1: data_dir: the tag "!secret"`,
		"data_dir: ${NOWHERE}":                   `1: data_dir: uses NOWHERE…set it`,
		"data_dir: ${a b}":                       `1: data_dir: …$${`,
		"log: {level: ${L}}":                     `1: not valid YAML…in quotes`,
		"log:\n\tlevel: info":                    `2: not valid YAML…tab`,
		"log: {}\n---\nlog: {}":                  `2: a second document`,
		"log: &a [*a]":                           ` …alias`,
		"log: {}\n# caf\xe9":                     ` line 2 …save the file as UTF-8`,
		"clients: {applications: x}":             `1: clients.applications: must be a list`,
		"auth: {anonymous: maybe}":               `1: auth.anonymous: …true or false`,
		"auth: {anonymous: false}":               `1: auth.anonymous: …nobody could connect`,
		"\nauth: {chain: [ghost]}":               `2: auth.chain: …ghost`,
		"limits: {connect_timeout: 10}":          `1: limits.connect_timeout: 10 has no unit; write 10s`,
		"limits: {inflight: 0}":                  `1: limits.inflight: 0 is not above zero…remove the key`,
		"limits: {session_expiry: -1}":           `1: limits.session_expiry: -1 is not above zero`,
		"limits: {packet_size: 1GiB}":            `1: limits.packet_size: `,
		"admin: {address: 8083}":                 `1: admin.address: 8083 is only a port`,
		"admin: {address: 'http://localhost:1'}": `1: admin.address: …host:port`,
		"admin: {token: x}":                      `1: admin.token: must be at least 8`,
		"listeners:":                             `1: listeners: is empty`,
		listener:                                 `2: listeners.a.b.type: is missing`,
		listener + "    type: tls":               `2: listeners.a.b.cert_file: is required`,
		listener + "    type: tcp\n    path: /x": `5: listeners.a.b.path: needs type ws`,
		listener + "    type: tls\n    cert_file: s.pem\n    key_file: s.key": `5: listeners.a.b.cert_file: …s.pem…correct the path`,
		listener + "    type: tcp\n    trusted_proxies:\n    - ::1\n    - lb": `7: listeners.a.b.trusted_proxies[1]: "lb"`,
		listener + "    type: tcp\n  b: {type: ws, address: '127.0.0.1:1'}":   `5: listeners.b.address: …also listeners.a.b.address`,
		"listeners:\n  a: {type: tcp, address: ':1883'}":                      `2: listeners.a…auth.chain…anonymous`,
		"listeners:\n  a: {type: tcp, address: '127.0.0.1:8083'}":             `2: listeners.a.address: …also admin.address`,
	} {
		t.Run(text, func(t *testing.T) {
			_, err := load(t, text)
			expectLines(t, err, "weir.yaml:"+want)
		})
	}
}

func TestMistakesInVariables(t *testing.T) {
	for pair, want := range map[string]string{
		"WEIR_LOG_LEVEL=debug":             "log_level: unknown key…WEIR_LOG__LEVEL",
		"WEIR_LIMITS__INFLITE=1":           "limits.inflite: unknown key…WEIR_LIMITS__INFLIGHT",
		"WEIR_LISTENERS__MQTT__ADDR=:1":    "listeners.mqtt.addr: …WEIR_LISTENERS__MQTT__ADDRESS",
		"WEIR_ADMIN__PORT=1":               "admin.port: unknown key…WEIR_ADMIN__ADDRESS",
		"WEIR_LOG____LEVEL=x":              "log: has an empty level",
		"WEIR_DATA_DIR__X=x":               "data_dir: has no keys below it; set WEIR_DATA_DIR",
		"WEIR_LOG=debug":                   "log: must hold keys",
		"WEIR_LIMITS__MAILBOX_AGE=7":       "limits.mailbox_age: 7 has no unit",
		"WEIR_LISTENERS__NEW__TYPE=tcp":    "listeners.new.address: is missing",
		"WEIR_LISTENERS__MQTT__ADDRESS=:1": "listeners.mqtt…anonymous",
	} {
		t.Run(pair, func(t *testing.T) {
			_, err := Load(Sources{Environ: []string{pair}})
			name, _, _ := strings.Cut(pair, "=")
			expectLines(t, err, name+": "+want)
		})
	}
}

func TestAllMistakesAreReportedButNotTheirConsequences(t *testing.T) {
	_, err := load(t, `listeners:
  a: {type: tls, address: "127.0.0.1:1", certfile: s.pem}
  b: {type: tls, address: "127.0.0.1:2"}
  c: {type: tcp, address: ":3"}
auth: {anonymus: true}
limits: {inflight: many}
`, "WEIR_LOG__LEVEL=loud")
	expectLines(t, err,
		"weir.yaml:2: listeners.a.certfile: ",
		"weir.yaml:5: auth.anonymus: ",
		"weir.yaml:6: limits.inflight: ",
		"WEIR_LOG__LEVEL: log.level: ",
		"weir.yaml:3: listeners.b.cert_file: ")
}

func TestUnreadableFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, file := range []string{"missing.yaml", "."} {
		_, err := Load(Sources{File: file})
		expectLines(t, err, file+": cannot be read: …--config")
	}
	_, err := loadAs(t, "weir.json", "{\"log\": {},\n}", Sources{})
	expectLines(t, err, "weir.json:2: not valid JSON…trailing commas")
}

func FuzzLoad(f *testing.F) {
	f.Add(defaults)
	f.Add(`{"extensions": {"a": {"use": "guard", "config": {"b": [1, "${C:-d}"]}}}}`)
	f.Add("a: &a {b: 1}\nlog: {<<: [*a]}\nlisteners: {x: {certificates: [{}]}}")
	f.Fuzz(func(t *testing.T, text string) {
		l := newLoader(nil)
		if err := l.readDocument("weir.yaml", "", text); err != nil {
			l.problems = append(l.problems, err)
		}
		for _, err := range l.problems {
			if !strings.HasPrefix(err.Error(), "weir.yaml:") {
				t.Errorf("the file is not named in: %v", err)
			}
		}
		c, err := l.config()
		if err != nil {
			t.Fatal(err)
		}
		c.Options()
	})
}
