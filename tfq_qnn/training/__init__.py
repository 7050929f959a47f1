"""Training workflows: settings in, a saved model with its metrics and plots out.

Start at `run.py`, which is one training run from end to end. It goes through these, in order:

    settings/, presets.py   what decides a run; the command line derives its flags from them
    datasets.py             settings to data
    models/                 settings to Keras layers: the quantum model and its classical match
    fitting/                trains one model and scores it
    outputs/                the run's folder, files and pictures

`studies/` repeats runs over seeds or folds, and `saved/` uses a finished model.

This file imports nothing, so that the command line can read `settings` and `presets` without TensorFlow.
"""
