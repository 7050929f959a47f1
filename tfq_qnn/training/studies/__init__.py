"""Many runs in worker processes: `contenders.py` trains any set of models, and `compare.py` picks one."""
