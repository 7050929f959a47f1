"""`Simulator`, on the rows that the peers get. It also computes the gradient in those."""

from tfq_qnn import Simulator

from .. import to_cirq
from ..timing import Steps, steady, timed


def _simulator(problem):
    circuit = to_cirq.circuit(problem.gates, problem.qubits)
    observables = to_cirq.observables(problem.measured, problem.qubits)
    encoder = "state" if problem.starts_from_states else None
    return Simulator(circuit, observables, to_cirq.data_symbols(problem.gates), encoder=encoder, dtype="f4")


@timed
def plain(problem):
    simulator, x = _simulator(problem), problem.inputs().real.copy()
    return Steps(lambda: simulator.gradient(problem.weights, x)[:2])


def interfaces(problem, times):
    simulator, x = _simulator(problem), problem.inputs().real.repeat(times, axis=0)
    calls = {"call": simulator, "eager_gradient": simulator.gradient}
    return {name: steady(lambda call=call: call(problem.weights, x)) for name, call in calls.items()}
