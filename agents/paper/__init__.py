"""The experiments of Källström and Heintz and of Vonk, run over several seeds and drawn as their sources draw them."""
