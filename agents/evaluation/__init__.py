"""Scores on unseen episodes, beside the baselines."""
