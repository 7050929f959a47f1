import re
import subprocess
import sys
from dataclasses import asdict, fields, replace
from pathlib import Path

import pytest

from tfq_qnn.circuits import ENCODERS
from tfq_qnn.cli import main
from tfq_qnn.cli.parser import parse, presets
from tfq_qnn.files import read_json, write_json
from tfq_qnn.papers import read_settings
from tfq_qnn.training.settings import ENCODER_NAMES, FAMILIES, Comparison, flag

COMMANDS = ["qcnn", "quanv", "compare qcnn", "reproduce", "report", "predict", "evaluate", "draw", "export"]


def test_help_and_argument_errors_load_no_heavy_package():
    script = f"""
import sys
from tfq_qnn.cli import main
assert all(main([*command.split(), "--help"]) == 0 for command in ["", *{COMMANDS}])
assert main(["qcnn", "--epochs", "0"]) == 2
assert not {{"tensorflow", "cirq", "numpy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("compares", [False, True])
def test_each_setting_has_a_flag(family, compares, capsys):
    kinds = [FAMILIES[family], *[Comparison] * compares]
    others, absent = ({"--jobs", "--ray"}, {"--baseline"}) if compares else (set(), set())
    main([*["compare"] * compares, family, "--help"])
    listed = set(re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.MULTILINE))
    assert listed == {flag(each.name) for kind in kinds for each in fields(kind)} - absent | {
        "--preset",
        "--out",
        "--overwrite",
        *others,
    }


def test_the_manual_names_each_flag(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text(encoding="utf-8")
    for command in COMMANDS:
        main([*command.split(), "--help"])
    listed = set(re.findall(r"(?:^  |, )--(?!no-)([\w-]+)", capsys.readouterr().out, re.MULTILINE))
    assert set(re.findall(r"(?<![\w-])--(?:no-)?(?!no-)([a-z][\w-]*)", manual)) == listed | {"help"}


def test_the_encoder_names_are_current():
    assert set(ENCODER_NAMES) == {*ENCODERS, "state"}


def test_flags_override_a_preset_and_nothing_else():
    command = "qcnn --preset paper --white-angle none --cosine-decay --no-shared --image-size 4 --noise 0.01"
    assert parse(command.split()).settings == replace(
        presets("qcnn")["paper"],
        white_angle=None,
        cosine_decay=True,
        shared=False,
        image_size=(4, 4),
        noise=0.01,
    )


def test_a_presets_setting_gives_way_to_a_flag_that_replaces_it():
    settings = parse(["qcnn", "--preset", "paper", "--encoder", "amplitude"]).settings
    assert (settings.white_angle, settings.loss) == (None, "mse")


@pytest.mark.parametrize("preset", [each for family in FAMILIES for each in presets(family).values()])
def test_settings_survive_json(preset, tmp_path):
    write_json(tmp_path / "settings.json", asdict(preset))
    assert read_settings(preset.family, read_json(tmp_path / "settings.json")) == preset


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required: COMMAND"),
        ("qcnn --epochs many", "invalid int value: 'many'"),
        ("qcnn --validation 1", "--validation must be below 1, got 1.0"),
        ("qcnn --learning-rate nan", "must be finite"),
        ("qcnn --encoder frqy", "unknown encoder 'frqy'; choose angle"),
        ("qcnn --bits 4", "--bits needs --encoder neqr"),
        ("qcnn --gradient parameter_shift", "needs --shots or --backend tfq"),
        ("qcnn --device fake_manila --noise 0.1", "no other noise"),
        ("qcnn --device fake_manila --backend tfq", "needs --backend fast"),
        ("evaluate model.keras --store jobs", "needs --device"),
        ("qcnn --backend tfq --shots 9 --gradient adjoint", "neither shots nor noise"),
        ("qcnn --noise-channel phase_damp", "--noise-channel phase_damp needs --noise or"),
        ("qcnn --loss mse --logit-scale 4", "--logit-scale needs --loss cross_entropy"),
        ("qcnn --encoder threshold --threshold 128", "below 1 (black is 0 and white is 1), got 128"),
        ("qcnn --overwrite", "--overwrite needs --out"),
        ("qcnn --preset paper --white-level 16", "drop --white-level"),
        ("quanv --rotations 10 --ansatz-layers 2", "--rotations needs the balanced or random"),
        ("quanv --mix-channels", "--mix-channels needs --encoder angle"),
        ("quanv --observables z probabilities", "not both"),
        ("quanv --preset paper --kernel-size 3", "2x2 and 4x4"),
        ("compare qcnn --seeds 2 --folds 3", "--seeds needs one split"),
        ("compare qcnn --learning-rate 0.1 --learning-rates 0.2", "would be ignored"),
        ("compare qcnn --controls logistic --plain-baseline", "needs the classical network"),
        ("evaluate model.keras --noise-channel phase_damp", "would be ignored"),
        ("draw model.keras --invert", "--invert needs --image"),
        ("qcnn --frozen --no-train-readout", "nothing to train"),
        ("qcnn --preset paper --keep-best", "validates on its test set"),
        ("qcnn --preset paper --classes 0 1", "3 and 6"),
        ("quanv --kernel-size 1 2 3", "one or two numbers"),
        ("quanv --preset paper --filters 2", "fixes --filters"),
        ("compare quanv --preset paper", "reproduce mattern"),
        ("compare qcnn --controls none", "invalid choice"),
        ("reproduce mattern --jobs 0", "positive integer"),
        ("evaluate model.keras --noise 2", "at most 1"),
        ("evaluate model.keras --device aer --noise 0.1", "its own noise"),
    ],
)
def test_bad_arguments_give_one_line(command, message, capsys):
    assert main(command.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("tfq-qnn: error: ") and message in line
