"""Trains one model and scores it.

trainer.py    a classifier and a data set in, its scores (scores.py) out; logistic.py needs no epochs
loop.py       the epochs, each made of steps.py, kept in journal.py and shown by progress.py
pqc.py        the same loop on TensorFlow Quantum's own layer
augmentation.py, normalisation.py   what happens before and after an epoch
"""
