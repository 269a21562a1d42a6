"""A method is its folder and its line in the registry: Surefoot works without both, and takes a new one."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from toy import Toy

import surefoot
from surefoot.registry import METHODS

# A table of surefoot.toml, and a command, that each method brings.
BRINGS = {
    "islands": ("islands", {"radical": {}}, "leaderboard"),
    "strategy": ("strategy", {"curves": False}, "steer"),
    "ledger": ("ledger", {"prune": False}, "rules"),
    "cards": ("cards", {"write": "cards"}, "cards"),
    "continual": ("submissions", {"enabled": True}, None),
    "ablation": ("ablation", {"share": 0}, "ablate"),
    "rehearse": ("rehearse", {"ideas": 3}, "cliff"),
}
CRASH_THEN_GAIN = (
    "pathlib.Path('train.py').write_text('1 / 0' if call == 0 else 'print(\"loss:\", 5.0)'); print('edit')"
)
RUN_EACH = """
import json, sys
from click.testing import CliRunner
from surefoot.cli.main import main
results = (CliRunner().invoke(main, command, catch_exceptions=False) for command in sys.argv[1:])
print(json.dumps([(result.exit_code, result.output) for result in results]))
"""


def _copy_without(methods, folder):
    """A copy made of links, with a registry of its own."""
    source, package = Path(surefoot.__file__).parent, folder / "surefoot"
    (package / "methods").mkdir(parents=True)
    left_out = {"__pycache__", "registry.py", "methods", *(f"methods/{name}" for name in ("__pycache__", *methods))}
    for path in (*source.iterdir(), *(source / "methods").iterdir()):
        if (name := path.relative_to(source).as_posix()) not in left_out:
            (package / name).symlink_to(path)
    registry, lines = re.subn(rf'(?m)^    "(?:{"|".join(methods)})",.*\n', "", (source / "registry.py").read_text())
    assert lines == len(methods)
    (package / "registry.py").write_text(registry)
    return str(folder)


def _commands(toy, *commands):
    """The exit status and output of each. One new process runs them all, and it alone imports the copy."""
    done = subprocess.run([sys.executable, "-c", RUN_EACH, *commands], cwd=toy.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("gone", [*([method] for method in METHODS), METHODS], ids="+".join)
def test_a_study_runs_and_reports_without_a_method(tmp_path, monkeypatch, gone):
    monkeypatch.setenv("PYTHONPATH", _copy_without(gone, tmp_path / "copy"))
    toy = Toy(tmp_path, CRASH_THEN_GAIN, gate={"rule": "greedy"}, budget={"runs": 3})
    commands = "run", "status --json", "status --all", "report --out ../page.html", "--commands"
    codes, (printed, figures, text, _, usage) = zip(*_commands(toy, *commands), strict=True)
    assert codes == (0,) * len(commands), printed

    status = json.loads(figures)
    assert (status["baseline"], status["best"], status["runs"]) == (10, 5, 3)
    assert ("ledger" in status, "strategies" in status) == ("ledger" not in gone, "strategy" not in gone)
    assert ("Advice for the search" in text) == ("strategy" not in gone)
    assert ("Failure ledger" in (tmp_path / "page.html").read_text()) == ("ledger" not in gone)

    listed = re.findall(r"(?m)^  (\w+) ", usage)
    for method, (_, _, command) in BRINGS.items():
        assert command is None or (command in listed) == (method not in gone)
    if table := BRINGS.get(gone[0]):
        toy.configure(**{table[0]: table[1]})
        assert f"`{table[0]}" in toy.cli("run", code=1)


def test_the_method_in_the_guide_reaches_the_brief_and_a_method_may_be_only_a_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", _copy_without([], tmp_path / "copy"))
    package = tmp_path / "copy/surefoot"
    for method in ("brevity", "empty"):
        (package / "methods" / method).mkdir()
        (package / "methods" / method / "__init__.py").touch()
    guide = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text()
    (package / "methods/brevity/method.py").write_text(re.search(r"(?s)```python\n(.*?)```", guide)[1])
    registry = package / "registry.py"
    registry.write_text(registry.read_text().replace("METHODS = (", 'METHODS = ("brevity", "empty",'))

    toy = Toy(tmp_path, gate={"rule": "greedy"}, budget={"runs": 2})
    toy.cli("run")
    assert "Change as few lines as you can." in toy.briefs()[0]
