import subprocess
import sys
from pathlib import Path

import pytest

from tfq_qnn.training.outputs.folders import Destination

RESULTS = ("model", "metrics")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(fingerprint, files=RESULTS, out=None, overwrite=False, repeatable=False):
    destination = Destination(out and Path(out), overwrite)
    with destination.claim("qcnn", fingerprint, RESULTS, repeatable=repeatable) as folder:
        for name in files:
            (folder / name).write_text(fingerprint)
    return folder.as_posix()


def test_a_default_folder_is_new_unless_the_same_run_is_unfinished():
    assert [run("a"), run("a"), run("b", ["backup"])] == ["runs/qcnn-1", "runs/qcnn-2", "runs/qcnn-3"]
    assert [run("c"), run("b"), run("b")] == ["runs/qcnn-4", "runs/qcnn-3", "runs/qcnn-5"]


def test_results_are_replaced_only_when_asked():
    run("a", out="out")
    for fingerprint in "ab":
        with pytest.raises(FileExistsError, match="--overwrite"):
            run(fingerprint, out="out")
    assert Path("out/model").read_text() == "a"
    run("b", out="out", overwrite=True)
    assert Path("out/model").read_text() == "b"


def test_a_run_that_died_while_writing_may_finish_but_no_other():
    run("a", ["model"], out="out")
    with pytest.raises(FileExistsError, match="model exists"):
        run("b", out="out")
    run("a", out="out")


def test_a_finished_study_may_be_repeated_but_not_changed():
    assert run("a", repeatable=True) == run("a", repeatable=True) == "runs/qcnn-1"
    with pytest.raises(FileExistsError):
        run("b", out="runs/qcnn-1", repeatable=True)


def test_a_failed_start_leaves_no_folder():
    with pytest.raises(ValueError), Destination(Path("out")).claim("qcnn", "a", RESULTS):
        raise ValueError
    assert not Path("out").exists()


def test_a_file_is_not_a_folder():
    Path("out").write_text("mine")
    with pytest.raises(NotADirectoryError, match="is a file"):
        run("a", out="out")


def test_two_runs_at_once_never_share_a_folder():
    with Destination().claim("qcnn", "a", RESULTS) as busy:
        assert run("a") == "runs/qcnn-2"
        for overwrite in (False, True):
            with pytest.raises(FileExistsError, match="another run is writing"):
                run("b", out=busy, overwrite=overwrite)
        (busy / "backup").write_text("a")
    assert run("a") == "runs/qcnn-1"


def test_a_killed_run_leaves_its_folder_free():
    script = (
        "import os, pathlib, tfq_qnn.training.outputs.folders as f\n"
        "with f.Destination(pathlib.Path('out')).claim('qcnn', 'a', ['metrics']): os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert run("a", out="out") == "out"
