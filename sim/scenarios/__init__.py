"""Scenarios: who starts where, and for how long they fly."""
