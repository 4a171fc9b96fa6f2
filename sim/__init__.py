"""World, Commands and the two interfaces, with the built-in simulator behind them."""
