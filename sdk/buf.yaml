version: v2
lint:
  use: [STANDARD]
  except:
    # The files lie beside the Go packages that are generated from them.
    - PACKAGE_DIRECTORY_MATCH
    # Plugins' authors write these names, so they are short: Hook_DELIVER, Receipt_DONE.
    - ENUM_VALUE_PREFIX
    - ENUM_ZERO_VALUE_SUFFIX
    - SERVICE_SUFFIX
  ignore_only:
    # One stream carries the same message both ways.
    RPC_REQUEST_RESPONSE_UNIQUE: [native/native.proto]
    RPC_REQUEST_STANDARD_NAME: [native/native.proto]
    RPC_RESPONSE_STANDARD_NAME: [native/native.proto]
