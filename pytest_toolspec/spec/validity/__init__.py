"""Where a spec breaks OpenAPI, and which operations' tools are made from those places."""
