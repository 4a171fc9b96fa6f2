"""Recordings of exercises: the format, its writer and its reader."""
