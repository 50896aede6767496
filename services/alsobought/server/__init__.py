"""The gRPC and HTTP servers. This file stays empty, so that the client can share light modules."""
