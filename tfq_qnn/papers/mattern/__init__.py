"""Mattern et al., "Variational Quanvolutional Neural Networks with enhanced image encoding".

The protocol follows the authors' code (github.com/PlanQK/variational-quanvolutional-neural-networks) where it
differs from their paper (arXiv:2106.07327).

    preset.py, run.py     `quanv --preset paper`: one run, with a training run's files
    study.py, report.py   `reproduce mattern`: all 120 runs, and their page
    training.py           the model and its training, on the images of data.py with the numbers of draws.py
    tables.py, gates.py   the published figures, and our counts of the real gates
"""
