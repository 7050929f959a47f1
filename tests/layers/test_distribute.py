"""Training on two real worker processes, which talk over loopback."""

import json
import os
import runpy
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

WORKER = Path(__file__).with_name("distributed_worker.py")


@pytest.fixture(scope="module")
def alone():
    """The weights that one process reaches."""
    worker = runpy.run_path(str(WORKER))
    weights = worker["train"](tf.distribute.get_strategy(), "fit")
    assert np.abs(weights - worker["flat_weights"](worker["make_model"]())).max() > 0.01
    return weights


def free_addresses():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]


# Keras 3's `fit` fails on this strategy's batches before it calls any layer, so there it takes a loop.
@pytest.mark.parametrize(("how", "legacy_keras"), [("fit", "1"), ("loop", "0")])
def test_two_workers_reach_the_weights_of_one(how, legacy_keras, alone, tmp_path):
    cluster = {"worker": free_addresses()}
    files = [tmp_path / f"{index}.npy" for index in range(2)]
    with ExitStack() as stack:
        workers = []
        for index, file in enumerate(files):
            environment = os.environ | {
                "TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}),
                "TF_USE_LEGACY_KERAS": legacy_keras,
                # gRPC would send even loopback traffic through the user's proxy.
                "no_grpc_proxy": "127.0.0.1",
            }
            worker = subprocess.Popen([sys.executable, WORKER, how, file], env=environment)
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        for worker in workers:
            assert worker.wait(timeout=300) == 0
    for file in files:
        np.testing.assert_allclose(np.load(file), alone, atol=1e-5)
