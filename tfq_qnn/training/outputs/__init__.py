"""What a run leaves behind: `folders.py` chooses where, `files.py` writes, and `plots.py` draws."""
