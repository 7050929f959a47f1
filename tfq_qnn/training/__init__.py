"""Training workflows: settings in, a saved model with its metrics and plots out.

This file imports nothing, so that the command line can read `settings` and `presets` without TensorFlow.
"""
