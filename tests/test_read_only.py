"""An installation that its user cannot write to, such as the container image."""

import os
import subprocess
import sys

MODULE = """
from tfq_qnn.engine.compiled import compiled

@compiled
def double(x):
    return 2 * x

print(double(21), "cached" if double.stats.cache_hits else "compiled")
"""


def test_a_function_is_compiled_once(tmp_path):
    (folder := tmp_path / "installed").mkdir()
    (folder / "module.py").write_text(MODULE)
    (folder / "__pycache__").touch()  # Unlike a permission, a file in the folder's place also stops root.
    home = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | home
    command = [sys.executable, "-c", "import module"]
    outputs = [subprocess.check_output(command, cwd=folder, env=environment, text=True) for _ in range(2)]
    assert outputs == ["42 compiled\n", "42 cached\n"]
