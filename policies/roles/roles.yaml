# What each role may do. {identity} and {id} stand for the client's own.
roles:
  sensor:
    publish: ["sensors/{identity}/#"]
    subscribe: ["commands/{identity}/#"]
  operator:
    publish: ["commands/#"]
    subscribe: ["sensors/#"]

# The roles of each identity.
members:
  boiler: [sensor]
  alice: [operator]
