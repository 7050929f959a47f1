"""One module for each tool. Each of its forms is a function from a problem to a dict of figures.

The peers run in an environment of their own, so their modules cannot import tfq_qnn or Cirq.
"""
