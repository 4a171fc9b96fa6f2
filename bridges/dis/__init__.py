"""A player in a DIS exercise (IEEE 1278.1, versions 6 and 7)."""
