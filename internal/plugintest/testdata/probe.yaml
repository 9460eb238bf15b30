# Every test here passes against internal/testrig/probe.
config: {hooks: [AUTHENTICATE, AUTHORIZE, INTERCEPT, DELIVER, RUN, TICK, COMMAND]}
timeout: 1m
http:
  - request: {method: POST, url: !contains registry.test, headers: {x-probe: "yes"}}
    response: {body: {active: true}}
  - request: {url: "https://down.test"}
    error: connection refused
tests:
  - name: the right password is allowed
    authenticate: {client: &alice {id: größe, username: alice}, password: secret}
    expect:
      decision: allow
      grant: {identity: alice, attributes: {site: north, absent: null}, publish: null}
  - name: a number is a password as it was written
    authenticate: {password: 0123, authMethod: echo}
    expect: {auth_data: !matches "\\x040123", grant: {publish: {allow: []}}}
  - name: a challenge carries its state
    steps:
      - authenticate: {client: *alice, auth_method: riddle}
        expect: {decision: CHALLENGE, auth_data: 6*7?}
      - authenticate: {auth_data: 42}
        expect: {decision: ALLOW, grant: {identity: alice}}
      - authenticate: {auth_method: riddle, auth_data: 42}
        expect: {decision: CHALLENGE}
  - name: a panic is an error
    authenticate: {client: {username: panic}}
    expect_error: the probe panicked
  - name: zero is not absent
    authorize: {client: *alice, action: PUBLISH, topic: größe}
    expect: {decision: ALLOW, cache_ms: 0}
  - name: payloads may be binary
    intercept: {messages: [{topic: a, payload: !!binary AP8=, user_properties: {k: v}}]}
    expect: {results: [{outcome: REPLACE, replacement: {payload: !!binary AP8h, user_properties: [{name: k, value: v}]}}]}
  - name: a sink takes events
    deliver: {deliveries: [{event: {kind: CONNECTED, id: e1}}]}
    expect: {receipts: [{outcome: DONE, reason: e1}]}
  - name: a source runs until it has published
    run: {lease_epoch: 7}
    expect_published: [{topic: probe/epoch, payload: 7}]
    expect_log: probe stopped running
  - name: the store starts as it is given
    store: {problem: no keys}
    tick:
    expect: {problem: no keys}
  - name: effects are those of the step
    steps:
      - command: {name: services, input: '"one"'}
      - command: {name: services, input: '"two"'}
        expect: {output: [two, kept=two]}
        expect_published: [{payload: two, qos: 1}]
        expect_rechecks: [{identities: [two]}]
        expect_store: {kept: two, killed: null}
        expect_requests: []
  - name: the nearest mock answers
    steps:
      - command: {name: fetch, input: '"https://registry.test/7"'}
        expect: {output: {status: 200.0, body: '{"active":true}'}}
        expect_requests: [{body: ping}]
      - http: [{response: {status: 404}}]
        command: {name: fetch, input: '"https://registry.test/7"'}
        expect: {output: {status: 404}}
      - command: {name: fetch, input: '"https://down.test"'}
        expect: {problem: connection refused}
  - name: Init gets the files
    files: {empty.txt: ""}
    init: {name: mine}
    expect: {version: "1.0", intercept_filters: [probe/#]}
    expect_log: [name=mine, name=empty.txt sha256=e3b0c442]
  - name: Init refuses an unknown key
    config: {hoks: []}
    init:
    expect_error: unknown key "hoks"
