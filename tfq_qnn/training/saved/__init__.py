"""A finished model: `model.py` saves, loads and runs it, and `splits.py` finds images to test it on."""
