"""surefoot.toml is read as people write it, and a mistake gets its fix."""

import pytest

from surefoot import SurefootError
from surefoot.study.configuration import load_config, preset_names

SMALLEST = '[task]\nrun = "python train.py"\nmetric = "loss"\ndirection = "min"\nedit = ["train.py"]\n'


def _load(folder, text, preset=None):
    (folder / "surefoot.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(folder, preset)


@pytest.mark.parametrize(("written", "seconds"), [("90", 90), ('"90"', 90), ('"10m"', 600), ('"1h 30min"', 5400)])
def test_durations(tmp_path, written, seconds):
    assert _load(tmp_path, f"{SMALLEST}timeout = {written}").task.timeout == seconds


def test_a_direction_in_capitals_reads_the_same(tmp_path):
    assert _load(tmp_path, SMALLEST.replace('"min"', '"MIN"')).task.direction == "min"


@pytest.mark.parametrize(
    ("written", "use", "kind"),
    [("Tuner ", "tuner", "tuner"), ("CLAUDE", "claude", "program"), ("OpenAI:Qwen3", "openai:Qwen3", "model")],
)
def test_an_agent_in_capitals_is_of_the_same_kind(tmp_path, written, use, kind):
    agent = _load(tmp_path, f'{SMALLEST}[agent]\nuse = "{written}"').agent
    assert (agent.use, agent.kind) == (use, kind)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert _load(tmp_path, "\ufeff" + SMALLEST.replace("\n", "\r\n")) == _load(tmp_path, SMALLEST)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALLEST.replace("metric", "metrc"), "`task.metrc` is not a setting. Did you mean `metric`"),
        (SMALLEST + "runs = 5", r"`task.runs` is not a setting. It belongs under \[budget\]"),
        (SMALLEST + "[buget]\nruns = 5", "Did you mean `budget`"),
        (SMALLEST + '[agent.judge]\nues = "x"', "`agent.judge.ues` is not a setting. Did you mean `use`"),
        (SMALLEST.replace('direction = "min"\n', ""), "`task.direction` is missing"),
        (SMALLEST.replace('"min"', '"down"'), "'min' or 'max'"),
        (SMALLEST + 'timeout = "soon"', 'like "90s"'),
        (SMALLEST + "[budget]\nruns = 0", "`budget.runs`.*greater than 0"),
        (SMALLEST + "[budget]\nruns = true", "`budget.runs`"),
        (SMALLEST + "[budget]\nhours = nan", "`budget.hours`"),
        (SMALLEST + 'metric_pattern = "loss"', "needs a group"),
        (SMALLEST.replace('"train.py"]', '"../x.py"]'), "outside the folder"),
        (SMALLEST.replace('"loss"', "loss"), "not valid TOML.*line 3"),
        ('preset = "vanila"\n' + SMALLEST, "no preset named 'vanila'.*vanilla"),
        (SMALLEST + "x = " + "[" * 5000 + "]" * 5000, "limit of 16 levels"),
        (SMALLEST.encode("utf-16"), "Save it as UTF-8"),
    ],
    ids=range(16),
)
def test_a_mistake_gets_its_fix(tmp_path, text, message):
    with pytest.raises(SurefootError, match=message):
        _load(tmp_path, text)


def test_the_file_overrides_its_own_preset_and_a_flag_overrides_the_file(tmp_path):
    text = f'preset = "vanilla"\n{SMALLEST}[gate]\nrule = "confident"\n'
    assert _load(tmp_path, text).gate.rule == "confident"
    assert _load(tmp_path, text, "vanilla").gate.rule == "greedy"


@pytest.mark.parametrize("preset", preset_names())
def test_every_preset_is_valid(tmp_path, preset):
    assert _load(tmp_path, SMALLEST, preset).preset == preset
