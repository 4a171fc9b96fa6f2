"""The simulator's end of the wire."""
