"""The `redair` command: parse, wire together, print."""
