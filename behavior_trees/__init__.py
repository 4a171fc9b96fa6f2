"""py-trees adversaries and scripted baselines, each also run over whole batches."""
