# Requests, and the answers that they must get. `weir plugin test` plays them.
config:
  users: {pump: secret}
tests:
  - name: the right password is allowed
    authenticate: {client: {id: pump, username: pump}, password: secret}
    expect: {decision: ALLOW}
  - name: a wrong password is denied
    authenticate: {client: {id: pump, username: pump}, password: guess}
    expect: {decision: DENY}
  - name: a stranger is left to the next authenticator
    authenticate: {client: {id: valve, username: valve}, password: secret}
    expect: {decision: NEXT}
