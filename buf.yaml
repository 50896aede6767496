version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
  except:
    # Every shelf takes the same options and gives the same answer, and a page mixes shelves.
    # So the calls share their messages, and each field is defined and documented once.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use:
    - FILE
