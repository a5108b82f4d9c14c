"""The record of a run: a row for each step, the frames behind them, and their files."""
