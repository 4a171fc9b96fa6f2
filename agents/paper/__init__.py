"""The experiments of Källström and Heintz, run over several seeds and drawn as in the paper."""
