# The probes of the Rust and AssemblyScript SDKs pass these, in the broker's own runtime.
timeout: 1m
tests:
  - name: an authorizer narrows
    authorize: {client: {id: größe}, action: SUBSCRIBE, topic: devices}
    expect: {decision: ALLOW, cache_ms: 0, narrow: {allow: [devices/größe]}}
  - name: a sink asks a server, and publishes its reply
    http:
      - {request: {method: POST, url: "https://up.test", body: ping}, response: {body: pong}}
      - {request: {url: "https://down.test"}, error: connection refused}
    deliver:
      deliveries:
        - message: {topic: up.test, payload: ping}
        - message: {topic: down.test}
        - event: {kind: CONNECTED}
    expect:
      receipts: [{outcome: DONE}, {outcome: RETRY, reason: !contains connection refused}, {outcome: REJECT}]
    expect_published: [{topic: replies, payload: pong}]
  - name: a tick uses the store, the clock and randomness
    store: {old/a: x, old/b: y, kept: value}
    tick:
    expect: {problem: "real: true"}
    expect_store: {old/a: null, old/b: null, kept: value, copy: value}
    expect_rechecks: [{identities: [old/a]}, {identities: [old/b]}]
    expect_log: level=WARN msg=ticked
