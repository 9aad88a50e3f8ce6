"""Daily prices from Yahoo Finance, with the symbols and the trading days that it uses."""
