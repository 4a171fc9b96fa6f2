"""Adaptive training: what an episode shows of a trainee, where that is kept, and the difficulty that follows."""
