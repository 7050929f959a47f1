"""Runs sweeps on a real Ray, in a process of its own that stays on loopback."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tfq_qnn import __version__
from tfq_qnn.runs import run_all

SCRIPT = """
import json, sys
import numpy as np
import ray
from ray.cluster_utils import Cluster
import sweep_functions
import tfq_qnn.runs.cluster
from tfq_qnn.runs import run_all

folder = sys.argv[1]
node = dict(num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False, object_store_memory=2**27)
cluster = Cluster(initialize_head=True, head_node_args=node)
try:
    tasks = [{"scale": scale, "log": folder} for scale in range(6)]
    data = np.ones(2**20)
    run_all(sweep_functions.scaled_sum, tasks[:1], data, folder)
    records = run_all(sweep_functions.scaled_sum, tasks, data, folder, ray_address=cluster.address)
    assert not ray.is_initialized()
    ray.init(cluster.address)
    errors = []
    for how in ("value", "kill", "version"):
        if how == "version":
            tfq_qnn.runs.cluster.__version__ = "99.0"
        try:
            run_all(sweep_functions.fail, [{"how": how}], None, folder, ray_address=cluster.address)
        except (ValueError, OSError) as error:
            errors.append(f"{type(error).__name__}: {error}")
    assert ray.is_initialized()
    with open(f"{folder}/outcome.json", "w") as file:
        json.dump({"address": cluster.address, "records": records, "errors": errors}, file)
finally:
    ray.shutdown()
    cluster.shutdown()
"""


@pytest.mark.skipif(importlib.util.find_spec("ray") is None, reason="needs the [ray] extra")
def test_a_sweep_begun_locally_finishes_on_ray(tmp_path):
    # Without this file Ray asks cloud metadata services where it runs, even with usage statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = os.environ | {
        "HOME": str(tmp_path),
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Ray would still report that they are off; an empty address gives it nowhere to send that.
        "RAY_USAGE_STATS_REPORT_URL": "",
        # Keeps Ray on loopback on every system, so it does not look for its public address.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    subprocess.run([sys.executable, "-c", SCRIPT, str(tmp_path)], env=environment, check=True, timeout=300)

    outcome = json.loads((tmp_path / "outcome.json").read_text())
    results = [record["result"] for record in outcome["records"]]
    assert outcome["address"].startswith("127.0.0.1:")
    assert [result["sum"] for result in results] == [scale * 2**20 for scale in range(6)]
    assert len(list(tmp_path.glob("*.start"))) == 6
    assert len({result["pid"] for result in results[1:]}) < 5
    assert {result["threads"] for result in results[1:]} == {"1"}
    assert outcome["errors"][0] == 'ValueError: run {"how": "value"} failed: too few qubits'
    assert outcome["errors"][1].startswith("ChildProcessError: the worker for run")
    assert f"is 99.0 here, but {__version__} on the Ray node" in outcome["errors"][2]


def test_without_ray_the_error_names_the_extra(functions, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ValueError, match=r"\[ray\] extra"):
        run_all(functions.leak, [{}], None, tmp_path, ray_address="127.0.0.1:6379")


@pytest.mark.parametrize("address", ["local", "auto"])
def test_no_cluster_is_ever_started(functions, tmp_path, monkeypatch, address):
    monkeypatch.setitem(sys.modules, "ray", None)  # So that none starts even if this test fails.
    monkeypatch.setenv("RAY_ADDRESS", "local")
    with pytest.raises(ValueError, match="running cluster, not 'local'"):
        run_all(functions.leak, [{}], None, tmp_path, ray_address=address)
