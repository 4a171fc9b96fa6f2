"""Tasks: a scenario with opponents, observer, actions and reward."""
