"""Cong, Choi and Lukin, "Quantum Convolutional Neural Networks" (arXiv:1810.03787).

A QCNN recognises the symmetry-protected (SPT) phase of the cluster chain from its ground states. The two
circuits are the layouts `cong_exact` and `cong`.

    study.py, report.py   `reproduce cong`: the runs, and their page
    models.py             the two circuits and a classical control, on the states of data.py
    diagrams.py           the phase diagrams
"""
