import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest

import tfq_qnn
from tfq_qnn.runs import LocalPool, run_all

DATA = np.arange(5)


def tasks_in(folder, *scales):
    return [{"scale": scale, "log": str(folder)} for scale in scales]


def starts(folder):
    return sorted(int(path.name.split(".")[0]) for path in folder.glob("*.start"))


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("the condition never held")


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_records_come_in_task_order_from_reused_workers(functions, tmp_path):
    tasks = tasks_in(tmp_path, 3, 1, 2)
    records = run_all(functions.scaled_sum, tasks, DATA, tmp_path, jobs=2)
    assert [record["task"] for record in records] == tasks
    assert [record["result"]["sum"] for record in records] == [30, 10, 20]
    assert set(records[0]) == {"task", "result", "seconds", "peak_memory_mb"}
    assert len({record["result"]["pid"] for record in records} - {os.getpid()}) in (1, 2)
    assert records[0]["result"]["threads"] == str(max(1, joblib.cpu_count() // 2))


def test_a_pool_serves_several_sweeps_each_with_its_own_data(functions, tmp_path):
    with LocalPool() as pool:
        first, second = (
            run_all(functions.scaled_sum, tasks_in(tmp_path, 1), data, tmp_path, pool=pool)[0]["result"]
            for data in (DATA, 2 * DATA)
        )
    assert (first["sum"], second["sum"]) == (10, 20)
    assert first["pid"] == second["pid"] and is_gone(first["pid"])


def test_only_new_tasks_run_and_each_only_once(functions, tmp_path):
    first = run_all(functions.scaled_sum, tasks_in(tmp_path, 1, 2), DATA, tmp_path)
    reordered = [dict(reversed(task.items())) for task in tasks_in(tmp_path, 1, 2, 3, 3)]
    second = run_all(functions.scaled_sum, reordered, DATA.copy(), tmp_path)
    assert second[:2] == first
    assert second[2] == second[3]
    assert starts(tmp_path) == [1, 2, 3]


def test_other_data_or_another_function_reuse_nothing(functions, tmp_path):
    tasks = tasks_in(tmp_path, 2)
    assert run_all(functions.scaled_sum, tasks, DATA, tmp_path)[0]["result"]["sum"] == 20
    assert run_all(functions.scaled_sum, tasks, DATA + 1, tmp_path)[0]["result"]["sum"] == 30
    assert run_all(functions.scaled_mean, tasks, DATA, tmp_path)[0]["result"] == {"mean": 4}


@pytest.mark.filterwarnings("error")
def test_a_worker_that_leaks_is_replaced(functions, tmp_path):
    tasks = [{"run": run, "megabytes": size} for run, size in enumerate([0, 320, 0])]
    first, leaking, last = run_all(functions.leak, tasks, None, tmp_path, jobs=1)
    assert first["result"] == leaking["result"] != last["result"]
    assert last["peak_memory_mb"] + 300 < leaking["peak_memory_mb"] < first["peak_memory_mb"] + 340


@pytest.mark.parametrize("stop", ["kill", "ctrl-c"] if os.name == "posix" else ["kill"])
def test_a_stopped_sweep_leaves_no_worker_and_resumes(functions, tmp_path, stop):
    tasks = tasks_in(tmp_path, 1, 2, 3, 4)
    (tmp_path / "3.hold").touch()
    script = (
        "import signal, numpy, sweep_functions; from tfq_qnn.runs import run_all; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"run_all(sweep_functions.scaled_sum, {tasks!r}, numpy.arange(5), {str(tmp_path)!r}, jobs=1)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=Path(__file__).parent, start_new_session=True
    ) as sweep:
        try:
            wait_until(lambda: starts(tmp_path) == [1, 2, 3] and len(list(tmp_path.glob("runs/[!.]*"))) == 2)
        finally:
            os.killpg(sweep.pid, signal.SIGINT) if stop == "ctrl-c" else sweep.kill()
    wait_until(lambda: is_gone(int(next(tmp_path.glob("3.*.start")).name.split(".")[1])))

    (tmp_path / "3.hold").unlink()
    records = run_all(functions.scaled_sum, tasks, DATA, tmp_path)
    assert [record["result"]["sum"] for record in records] == [10, 20, 30, 40]
    assert starts(tmp_path) == [1, 2, 3, 3, 4]


@pytest.mark.parametrize(
    ("task", "error", "message"),
    [
        ({"how": "kill"}, ChildProcessError, r"run .*kill.* died"),
        (
            {"how": "value", "settings": {"epochs": 3}},
            ValueError,
            r'\Arun {"how": "value"} failed: too few qubits\Z',
        ),
        ({"how": "divide", "divisor": 0}, RuntimeError, "(?s)sweep_functions.py.*ZeroDivisionError"),
    ],
)
def test_a_failed_run_raises_and_earlier_runs_are_kept(functions, tmp_path, task, error, message):
    with pytest.raises(error, match=message):
        run_all(functions.fail, [{"how": "divide", "divisor": 4}, task], None, tmp_path, jobs=1)
    assert len(list(tmp_path.glob("runs/*.json"))) == 1


def test_bad_arguments_are_refused(functions, tmp_path):
    with pytest.raises(ValueError, match="top level of a module"):
        run_all(lambda task, data: {}, [{}], None, tmp_path)
    with pytest.raises(ValueError, match="jobs=0"):
        run_all(functions.leak, [{}], None, tmp_path, jobs=0)


def test_the_runner_data_and_report_import_no_tensorflow():
    script = "import sys, tfq_qnn.runs, tfq_qnn.data, tfq_qnn.report; assert 'tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_nothing_in_the_package_is_for_unix_alone():
    unix = re.compile(
        r"(import|from) (resource|fcntl|pwd|grp|termios)\b|pass_fds|preexec_fn|os\.fork|\"fork\""
    )
    sources = Path(tfq_qnn.__file__).parent.rglob("*.py")
    assert [path for path in sources if unix.search(path.read_text(encoding="utf-8"))] == []
