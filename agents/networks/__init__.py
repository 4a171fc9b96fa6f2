"""Actors, critics and value networks. These need the `train` extra."""
