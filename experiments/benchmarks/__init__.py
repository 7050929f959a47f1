"""The parts of `benchmark.py`.

`cases` says what is measured, and `lineup` by which tool. A `worker` runs one module of `tools`, and adds
each measurement to the `results`, from which come the `tables` and the `picture`.
"""
