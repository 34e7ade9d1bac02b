"""Model files: what loads, and what is refused."""

import copy
import json
import random
import subprocess
import sys

import numpy as np
import pytest

from kerato import KeratoError
from kerato.models import file
from kerato.models.file import builtin_names, load_model, model_text, parse_model
from kerato.models.scoring import Use, score_eye
from tests.models.made import DATA, EYE, staging_model, template

FROZEN = DATA / "staging-format-1.json"


def parsed(data):
    return parse_model(json.dumps(data).encode(), "my.json")


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, key))


def changed(data, path, change):
    data = holder = copy.deepcopy(data)
    for key in path[:-1]:
        holder = holder[key]
    if change is None:
        del holder[path[-1]]
    else:
        holder[path[-1]] = change(holder[path[-1]])
    return data


def test_format_1_still_loads_and_means_the_same():
    found = score_eye(load_model(FROZEN), EYE, device="sirius", eye="OS", sex="m")
    assert list(found.probabilities.values()) == pytest.approx([0.268941, 0.655200, 0.075858], abs=1e-6)


def test_a_model_survives_being_written():
    model = staging_model(covariance=(np.eye(7) / 1000).tolist())
    assert parse_model(model_text(model).encode("utf-16"), "saved by Notepad") == model


@pytest.mark.parametrize("name", builtin_names())
def test_built_in_models_load_by_name(name):
    assert load_model(name.upper()).name == name


def test_the_template_in_the_manual_works_for_research_only():
    model = parsed(template())
    found = score_eye(model, EYE, device="my-device", sex="m", use=Use.RESEARCH)
    assert found.probabilities["early"] == pytest.approx(0.655, abs=5e-4) and found.intervals is None
    assert score_eye(model, EYE, device="my-device", sex="m").reason.code == "not_validated"


def test_any_edited_parameter_fails_the_check_cases():
    data = json.loads(FROZEN.read_bytes())
    edits = [("coefficients", name) for name in data["parameters"]["coefficients"]]
    for path in (*edits, ("thresholds", 0), ("thresholds", 1), ("covariance", 5, 5)):
        with pytest.raises(KeratoError, match=r"my\.json: .*check case"):
            parsed(changed(data, ("parameters", *path), lambda value: value * 1.001))


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("card", "simulated"), False),
        (("card", "performance", 0, "device"), "pentacam"),
        (("card", "performance", 0, "auc_low"), 0.85),
        (("inputs", 3, "high"), 90),
        (("levels", 0), "normal"),
    ],
)
def test_an_edit_that_no_check_case_can_see_fails_the_checksum(path, value):
    data = json.loads(model_text(staging_model(simulated=True)))
    with pytest.raises(KeratoError, match="changed after Kerato wrote it"):
        parsed(changed(data, path, lambda _: value))


def test_a_file_may_be_renamed_and_laid_out_afresh():
    data = json.loads(model_text(staging_model()).replace("15.0,", "15,"))
    assert parsed(dict(sorted({**data, "name": "ours"}.items()))).name == "ours"


@pytest.mark.parametrize(
    ("path", "change", "words"),
    [
        (("format_version",), lambda _: 2, "Upgrade Kerato"),
        (("format",), None, "not a Kerato model"),
        (("checks",), lambda _: [], "checks"),
        (("parameters", "coefficients"), lambda _: {"\ud800": 1}, "not valid JSON"),
        (("card", "simulated"), None, "card.simulated"),
        (("card",), lambda card: {**card, "min_cdva": 0.6}, "min_cdva"),
        (("inputs", 3, "unit"), lambda _: "mm", "must be 'D'"),
        (("inputs", 0, "low"), None, "training range"),
        (("parameters", "thresholds"), lambda cuts: cuts[::-1], "each above the last"),
        (("parameters", "coefficients", "sex=m"), None, "sex=m"),
        (("parameters", "coefficients", "kmax_d"), lambda _: float("nan"), "kmax_d"),
        (("parameters",), lambda given: {**given, "covariance": (-np.eye(6)).tolist()}, "covariance"),
        (("checks", 0, "tolerance"), lambda _: 1, "tolerance"),
        (("checks", 0, "inputs", "kmax_d"), lambda _: "steep", "check case"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(path, change, words):
    with pytest.raises(KeratoError, match=words):
        parsed(changed(template(), path, change))


@pytest.mark.parametrize("content", [b"", b"\x80\x04\x95\x00", b"[" * 100_000, b"a,b\n1,2", b"[]", b'{"a": 1, "a": 2}'])
def test_foreign_files_are_named(content):
    with pytest.raises(KeratoError, match=r"my\.json"):
        parse_model(content, "my.json")


def test_size_limit_and_unknown_name(monkeypatch):
    with pytest.raises(KeratoError, match="emklas-demo"):
        load_model("emklas")
    monkeypatch.setattr(file, "LARGEST_BYTES", 100)
    with pytest.raises(KeratoError, match="too large"):
        load_model(FROZEN)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sample", sorted(DATA.glob("*.json")), ids=lambda path: path.stem)
def test_fuzzed_files_score_properly_or_are_refused(sample):
    data, rng = json.loads(sample.read_bytes()), random.Random(0)
    data["checks"] = data["checks"][:1]
    data.pop("checksum", None)
    paths = list(places(data))[1:]
    values = [None, True, -1, 0, 1e99, -1e99, 1e308, 10**400, float("inf"), "", "x", "\ud800", [], {}, [[]], [0.5]]
    loaded = 0
    for _ in range(1500):
        change = rng.choice([None, lambda _: rng.choice(values), lambda _: rng.choice(values), lambda old: [old, old]])
        try:
            model = parsed(changed(data, rng.choice(paths), change))
        except KeratoError:
            continue
        loaded += 1
        found = score_eye(model, EYE, device="sirius", eye="OD", sex="f", use=Use.RESEARCH)
        assert found.reason or sum(found.probabilities.values()) == pytest.approx(1)
    assert 0 < loaded < 750


def test_a_long_list_of_faults_is_given_up_at_the_first():
    with pytest.raises(KeratoError, match="thresholds") as refusal:
        parsed(changed(template(), ("parameters", "thresholds"), lambda _: ["x"] * 10_000))
    assert refusal.value.__cause__.error_count() == 1
    with pytest.raises(KeratoError, match="50,000 keys"):
        parsed(dict.fromkeys(map(str, range(50_000))))


def test_scoring_needs_numpy_alone():
    script = (
        "import sys; from kerato.models.file import builtin_names, load_model; import kerato.models.scoring;"
        "[load_model(name) for name in builtin_names()];"
        "print(*{'pandas', 'scipy', 'sklearn', 'numba', 'django'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
