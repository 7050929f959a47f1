"""Trains one model and scores it. `trainer.py` does so for a network, and `logistic.py` without epochs."""
