"""Runs the command line as `python -m tfq_qnn`."""

import sys

from tfq_qnn.cli import main

if __name__ == "__main__":
    sys.exit(main())
