"""Learning algorithms, one a module. These need the `train` extra."""
