"""Sends jobs and collects their results. Each step is stored before the next is taken."""

import sys
import uuid
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from .packing import Batch, execution_seconds, pack
from .runners import Job, Local, Runner
from .store import Record, Store


class JobError(OSError):
    """A job failed, was cancelled, or could not be sent or fetched."""


def run_jobs(
    wanted: Collection[str], batches: Callable[[set[str]], Iterable[Batch]], runner: Runner, store: Store
) -> dict[str, list[float]]:
    """Returns the expectations of the circuits with the `wanted` keys.

    Args:
        wanted: The keys.
        batches: Takes those keys that no stored job covers, and returns their circuits.
        runner: What takes the jobs.
        store: Earlier jobs, to which the new ones are added.
    """
    with store.opened() as records, runner.cleanup:
        own = [each for each in records if each.failure is None and any(key in wanted for key in each.keys)]
        found = ((record, _find(record, runner, store)) for record in own if record.values is None)
        waiting = [(record, job) for record, job in found if job is not None]
        missing = set(wanted).difference(*(record.keys for record in own if record.failure is None))
        jobs = pack(batches(missing), runner.capacity)
        _announce(jobs, len(wanted) - len(missing), runner)
        for job in jobs:
            own.append(record := Record(f"tfq-qnn-{uuid.uuid4().hex}", [k for b in job for k in b.keys]))
            waiting.append((record, _send(job, record, runner, store)))
            # What cannot be fetched later is collected at once, so that at most one job is at stake.
            if not runner.can_find:
                _collect([waiting.pop()], runner, store)
        _collect(waiting, runner, store)
    return {key: row for each in own if each.values for key, row in zip(each.keys, each.values, strict=True)}


def _find(record: Record, runner: Runner, store: Store) -> Job | None:
    """Returns a job that an earlier run left behind, or records that its circuits must be sent again."""
    try:
        job = runner.find(record)
        has_failed = job is not None and job.has_failed()
    except Exception as error:
        raise JobError(
            f"The job {record.id or record.tag} may have been paid for, and cannot be fetched ({error}). Try "
            f"again, or delete {record.tag}.json from {store.folder} to send its circuits anew."
        ) from error
    if job is None:
        record.failure = "It did not outlast the process that was sending it."
    else:
        record.id, record.failure = job.id, "It failed or was cancelled." if has_failed else None
    store.write(record)
    return None if record.failure else job


def _send(batches: Sequence[Batch], record: Record, runner: Runner, store: Store) -> Job:
    store.write(record)
    try:
        job = runner.send(batches, record.tag)
    except Exception as error:  # The job may have arrived all the same, so its record stays open.
        advice = _advice(record, runner, store)
        raise JobError(f"A job could not be sent to {runner.name} ({error}). {advice}") from error
    record.id = job.id
    store.write(record)
    if runner.can_find:
        _say(f"sent job {job.id}, of {_counted(len(record.keys), 'circuit')}")
    return job


def _collect(waiting: Sequence[tuple[Record, Job]], runner: Runner, store: Store) -> None:
    """Waits for every job, whatever becomes of the others."""
    errors = []
    for record, job in waiting:
        try:
            results = job.result()
        except Exception as error:
            errors.append((record, error))
            if _is_over(job):
                record.failure = str(error)
        else:
            record.values = [row for each in results for row in np.atleast_2d(each).tolist()]
        store.write(record)
    if errors:
        (first, cause), others = errors[0], len(errors) - 1
        also = f", nor did {others} more" if others else ""
        advice = _advice(first, runner, store)
        raise JobError(f"The job {first.id} gave no result ({cause}){also}. {advice}") from cause


def _is_over(job: Job) -> bool:
    """A job whose status cannot be read may well be running."""
    try:
        return job.has_failed()
    except Exception:
        return False


def _advice(record: Record, runner: Runner, store: Store) -> str:
    if store.folder is None:
        return "With `store=`, a second try would send only what is missing."
    kept = f"All other work is kept in {store.folder}"
    if record.failure is not None or runner.can_find or runner.is_free:
        return f"{kept}: run this again, and only what is missing is sent."
    return (
        f"{kept}. This job may have been paid for, and cannot be looked up: to send its circuits anew, "
        f"delete {record.tag}.json there and run this again."
    )


def _announce(jobs: Sequence[Sequence[Batch]], stored: int, runner: Runner) -> None:
    if isinstance(runner, Local) and runner.backend is None and not stored:
        return
    if stored and not jobs:
        return _say(f"sending no circuits to {runner.name}; {stored:,} were sent before")
    batches = [batch for job in jobs for batch in job]
    circuits, shots = sum(len(batch.keys) for batch in batches), runner.shots
    text = f"sending {_counted(circuits, 'circuit')}"
    text += (
        f" of {_counted(shots, 'shot')} ({_counted(circuits * shots, 'execution')})"
        if shots
        else ", without shots,"
    )
    text += f" to {runner.name} in {_counted(len(jobs), 'job')}"
    if runner.can_find and shots:
        seconds = shots * sum(len(b.keys) * execution_seconds(b.program, runner.backend) for b in batches)
        text += f", for about {seconds / 60:,.1f} minutes of its time"
    _say(text + f"; {stored:,} were sent before" * bool(stored))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def _say(text: str) -> None:
    print(f"tfq_qnn: {text}", file=sys.stderr, flush=True)
