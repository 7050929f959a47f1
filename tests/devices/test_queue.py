"""A paid queue, played by a mock in this process. Nothing here contacts a service."""

from types import SimpleNamespace

import cirq
import numpy as np
import pytest
import tensorflow as tf
from filelock import FileLock
from qiskit.primitives import StatevectorEstimator
from qiskit.primitives.containers.estimator_pub import EstimatorPub
from qiskit.providers.fake_provider import GenericBackendV2

from tfq_qnn import Quanv2D
from tfq_qnn.cli import main
from tfq_qnn.devices import JobError, jobs, packing
from tfq_qnn.devices.runners import precision_for, shots_for
from tfq_qnn.files import read_json
from tfq_qnn.layers import Readout

runtime = pytest.importorskip("qiskit_ibm_runtime")

X = np.random.default_rng(0).random((10, 2, 2, 1))
# Four circuits fill a job, so ten take three.
SHOTS = 2_000_000


class Killed(BaseException):
    """No handler catches it, so what is on the disk is what a kill would leave."""


class Job:
    def __init__(self, service, pubs, tags):
        self.service, self.pubs, self.tags, self.number = service, pubs, tags, len(service.sent)
        self.state = service.fates.get(self.number, "DONE")

    def job_id(self):
        return f"job{self.number}"

    def status(self):
        return self.state

    def result(self):
        if self.state == "QUEUED":  # The user gives up waiting.
            raise KeyboardInterrupt
        if self.state == "RUNNING":
            raise ConnectionError("the line dropped")
        if self.state != "DONE":
            raise RuntimeError(f"the job's status is {self.state}")
        return (
            StatevectorEstimator()
            .run([(p.circuit, p.observables, p.parameter_values) for p in self.pubs])
            .result()
        )


class Service:
    """Bills what it is sent. By job number, `fates` holds states and `mishaps` what interrupts sending."""

    def __init__(self):
        self.sent, self.fates, self.mishaps, self.day = [], {}, {}, 0

    @property
    def paid(self):
        return [sum(pub.parameter_values.size for pub in job.pubs) for job in self.sent]

    def backend(self, name):
        """Each day has its own calibration, and with it its own layout."""
        backend = GenericBackendV2(6, coupling_map=[[n, n + 1] for n in range(5)], seed=self.day)
        backend.name, backend.service = name, self
        return backend

    def job(self, job_id):
        return next(job for job in self.sent if job.job_id() == job_id)

    def jobs(self, job_tags):
        return [job for job in self.sent if set(job_tags) <= set(job.tags)]


class Estimator:
    def __init__(self, mode, options=None):
        self.mode, self.options = mode, runtime.EstimatorOptions(**options or {})

    def backend(self):
        return self.mode

    def run(self, pubs, *, precision=None):
        service, target = self.mode.service, self.mode.target
        when, error = service.mishaps.pop(len(service.sent), (None, None))
        if when == "before":
            raise error
        pubs = [EstimatorPub.coerce(pub, precision) for pub in pubs]
        for circuit in (pub.circuit for pub in pubs):
            assert all(
                target.instruction_supported(s.name, tuple(circuit.find_bit(q).index for q in s.qubits))
                for s in circuit.data
            )
        service.sent.append(Job(service, pubs, self.options.environment.job_tags))
        if when == "after":
            raise error
        return service.sent[-1]


@pytest.fixture(autouse=True)
def service(monkeypatch):
    service = Service()
    monkeypatch.setattr(runtime, "QiskitRuntimeService", lambda: service)
    monkeypatch.setattr(runtime, "EstimatorV2", Estimator)
    return service


@pytest.fixture(scope="module")
def layer():
    return Quanv2D(shots=SHOTS, seed=1)


@pytest.fixture
def run(layer, service, tmp_path):
    def run(x=X):
        service.day += 1
        found = layer.estimate(x, device="ibm_mock", store=tmp_path)
        np.testing.assert_allclose(found, layer.replace(shots=None)(x), atol=1e-5)

    return run


def test_jobs_are_stated_split_stored_and_not_sent_again(run, service, tmp_path, capsys):
    run(X[[*range(10), 0, 0]])
    assert service.paid == [4, 4, 2] and all(len(job.pubs) == 1 for job in service.sent)
    first = capsys.readouterr().err.splitlines()[0]
    assert "10 circuits of 2,000,000 shots (20,000,000 executions) to ibm_mock in 3 jobs" in first
    assert sorted(read_json(path)["id"] for path in tmp_path.glob("*.json")) == ["job0", "job1", "job2"]
    run(np.concatenate([X[::-1], 1 - X[:1]]))
    assert service.paid == [4, 4, 2, 1]


@pytest.mark.parametrize(
    "change",
    [
        {"shots": 5},
        {"observables": lambda q: [cirq.X(each) for each in q]},
        {"rotations": 4, "ansatz": "balanced"},
    ],
)
def test_a_store_does_not_answer_for_another_experiment(change, run, layer, service, tmp_path):
    run(X[:1])
    layer.replace(**change).estimate(X[:1], device="ibm_mock", store=tmp_path)
    layer.estimate(X[:1], device="ibm_other", store=tmp_path)
    (moved := layer.replace()).set_weights([layer.get_weights()[0] + 0.01])
    moved.estimate(X[:1], device="ibm_mock", store=tmp_path)
    assert service.paid == [1] * 4


@pytest.mark.parametrize("fate", ["ERROR", "CANCELLED"])
def test_only_a_failed_or_cancelled_job_is_sent_again(fate, run, service, tmp_path):
    service.fates = {0: fate}
    with pytest.raises(JobError, match=f"job0 gave no result .*{fate}.* run this again"):
        run()
    assert sum(read_json(path)["values"] is not None for path in tmp_path.glob("*.json")) == 2
    run()
    assert service.paid == [4, 4, 2, 4]


@pytest.mark.parametrize(("state", "error"), [("QUEUED", KeyboardInterrupt), ("RUNNING", JobError)])
@pytest.mark.parametrize(("end", "paid"), [("DONE", [4, 4, 2]), ("ERROR", [4, 4, 2, 4])])
def test_a_slow_job_is_waited_for_again(state, error, end, paid, run, service):
    service.fates = {1: state}
    for _ in range(2):
        with pytest.raises(error):
            run()
    service.sent[1].state = end
    run()
    assert service.paid == paid


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(("error", "seen"), [(Killed, Killed), (TimeoutError, JobError)])
def test_a_job_whose_id_was_never_stored_is_paid_once(when, error, seen, run, service):
    service.mishaps = {1: (when, error())}
    with pytest.raises(seen):
        run()
    run()
    assert service.paid == [4, 4, 2]


@pytest.mark.parametrize("writes", range(9))
def test_a_kill_before_any_write_costs_nothing(writes, run, service, monkeypatch):
    write, left = jobs.Store.write, iter(range(writes, -99, -1))

    def dying(store, record):
        if next(left) == 0:
            raise Killed
        write(store, record)

    monkeypatch.setattr(jobs.Store, "write", dying)
    with pytest.raises(Killed):
        run()
    run()
    assert sum(service.paid) == 10


def test_a_job_that_cannot_be_fetched_is_not_sent_again_unasked(run, service, tmp_path, monkeypatch):
    service.fates = {2: "QUEUED"}
    with pytest.raises(KeyboardInterrupt):
        run()
    monkeypatch.setattr(service, "job", {}.__getitem__)
    with pytest.raises(JobError, match=r"job2 may have been paid for.*delete (\S+)") as raised:
        run()
    assert service.paid == [4, 4, 2]
    (tmp_path / str(raised.value).partition("delete ")[2].split()[0]).unlink()
    run()
    assert service.paid == [4, 4, 2, 2]


def test_a_store_that_is_busy_or_damaged_sends_nothing(run, service, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(OSError, match="in use"):
        run()
    (tmp_path / "tfq-qnn-0.json").write_text('{"format_version": 2}')
    with pytest.raises(ValueError, match="damaged"):
        run()
    assert not service.sent


def test_an_estimator_keeps_its_own_tags_and_shots(layer, service, capsys):
    options = {"default_shots": SHOTS, "environment": {"job_tags": ["mine"]}}
    estimator = Estimator(service.backend("ibm_mock"), options)
    layer.replace(shots=None).estimate(X, estimator)
    assert service.paid == [4, 4, 2] and "mine" in service.sent[0].tags
    assert estimator.options.environment.job_tags == ["mine"]


def test_a_layers_own_device_is_only_simulated_and_its_route_is_what_is_sent(layer, service):
    routed = layer.replace(device="ibm_mock", shots=100)
    routed(X), routed.estimate(X)
    assert not service.sent
    service.day += 1
    routed.estimate(X[:1], device="ibm_mock")
    [pub] = service.sent[0].pubs
    sent, own = pub.parameter_values.bind_all(pub.circuit).item(), routed.to_qiskit(X[0], noisy=False)
    assert [(step.name, step.qubits) for step in sent.data] == [(step.name, step.qubits) for step in own.data]


def test_slow_circuits_are_split_by_time(layer, service):
    backend = service.backend("ibm_mock")
    for properties in backend.target["cx"].values():
        properties.duration = 0.01
    layer.replace(shots=50_000).estimate(X, device=backend)
    least = 50_000 * 0.01 * service.sent[0].pubs[0].circuit.count_ops()["cx"] / 2
    assert (
        len(service.paid) > 1 and max(service.paid) * least < packing.MAX_SECONDS and sum(service.paid) == 10
    )


def test_packing_fills_jobs_and_keeps_every_row():
    rng = np.random.default_rng(0)
    for _ in range(50):
        sizes, keys = rng.integers(1, 30, (5, 2)), iter(range(999))
        batches = [
            packing.Batch(SimpleNamespace(most=m), [], np.zeros((n, 0)), [next(keys) for _ in range(n)])
            for m, n in sizes
        ]
        packed = packing.pack(batches, lambda program: program.most)
        assert [key for job in packed for batch in job for key in batch.keys] == list(
            range(sizes[:, 1].sum())
        )
        shares = [sum(len(batch.keys) / batch.program.most for batch in job) for job in packed]
        assert max(shares) < 1 + 1e-6
        assert all(
            share + 1 / job[0].program.most > 1 for share, job in zip(shares, packed[1:], strict=False)
        )


def test_a_precision_asks_for_exactly_its_shots():
    assert all(shots_for(precision_for(shots)) == shots for shots in [*range(1, 5000), 10**9])


def test_the_command_resumes(layer, service, tmp_path, capsys):
    head = [tf.keras.layers.Flatten(), tf.keras.layers.Dense(2), Readout(["0", "1"])]
    model = tf.keras.Sequential([tf.keras.Input((2, 2, 1)), layer.replace(shots=None), *head])
    model.save(tmp_path / "own.keras")
    images, labels = np.random.default_rng(0).integers(0, 256, (120, 2, 2), np.uint8), np.arange(120) % 2
    np.savez(
        tmp_path / "data.npz",
        x_train=images[:60],
        y_train=labels[:60],
        x_test=images[60:],
        y_test=labels[60:],
    )
    command = ["evaluate", f"{tmp_path}/own.keras", "--data", f"{tmp_path}/data.npz", "--device", "ibm_mock"]
    command += ["--shots", "400000", "--out", f"{tmp_path}/out.json"]
    service.fates = {0: "ERROR", 2: "QUEUED"}
    assert main(command) == 130
    printed = capsys.readouterr().err
    assert "60 circuits of 400,000 shots" in printed and "the same command resumes" in printed
    service.sent[2].state, service.fates = "DONE", {3: "CANCELLED"}
    assert main(command) == 1 and "job3 gave no result" in capsys.readouterr().err
    assert main(command) == 0
    assert service.paid == [20] * 5 and len(list(tmp_path.glob("own.jobs/*.json"))) == 5
    assert read_json(tmp_path / "out.json")["results"][1]["changed_predictions"] == 0
