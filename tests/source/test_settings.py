"""Which numbers are found, which are spared, and how changes are named."""

import json
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.source.number import rewrite
from surefoot.source.settings import changed_settings, find_settings


def tuned(text, path="train.py"):
    return {found.name: found.value for found in find_settings({path: dedent(text)}) if not found.left_alone}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("LR = 3e-4\nTOKENS = 2**19\nSHIFT = -0.5", {"LR": 3e-4, "TOKENS": 524288, "SHIFT": -0.5}),
        ("BETAS = (0.9, 0.95)", {"BETAS[0]": 0.9, "BETAS[1]": 0.95}),
        ("self.save_hyperparameters({'dropout': 0.3})", {"save_hyperparameters.dropout": 0.3}),
        ("train_and_export_onnx(dropout=0.3)", {"train_and_export_onnx.dropout": 0.3}),
        ("lr, width = 0.1, 64", {"lr": 0.1, "width": 64}),
        ("class C:\n  lr: float = 0.1\n  width: int = field(default=8)", {"C.lr": 0.1, "C.width": 8}),
        ("p.add_argument('-l', '--learning-rate', type=float, default=0.1)", {"--learning-rate": 0.1}),
        ("flags.DEFINE_float('lr', 0.1, 'help')", {"--lr": 0.1}),
        ("opt = AdamW(p, lr=0.1, betas=(0.9, 0.99))", {"AdamW.lr": 0.1, "AdamW.betas[0]": 0.9, "AdamW.betas[1]": 0.99}),
        ("m = [nn.Dropout(0.1), nn.Dropout(0.2)]", {"Dropout.dropout": 0.1, "Dropout.dropout#2": 0.2}),
        ("params = {'num_leaves': 31, 'verbose': 1}", {"params.num_leaves": 31}),
        ("def main():\n  lr = 0.1\n  pad = 3", {"main.lr": 0.1}),
        ("def fit(lr=0.1): ...\nfit()", {"fit.lr": 0.1}),
        ("LR = float(os.environ.get('LR', 0.1))", {"LR": 0.1}),
        ("lr = 0.1\nfor e in x:\n  lr *= 0.5", {"lr": 0.1}),
        ("C = 2.0\ns = cross_val_score(SVC(C=C), X, y, cv=5)", {"C": 2.0}),
        ("X = 1.5\ndef score():\n  return (X - 3) ** 2\nprint(score())", {"X": 1.5}),
        ("X = 1.5\nprint(f'loss: {(X - 3) ** 2}')", {"X": 1.5}),
        ("m = Forest(min_samples_split=4, n_jobs=2)", {"Forest.min_samples_split": 4}),
        ("LOG_STD = 0.5\nDIM = 64\nINIT_STD = 0.02", {"LOG_STD": 0.5, "DIM": 64, "INIT_STD": 0.02}),
    ],
)
def test_python_settings_are_found(source, expected):
    assert tuned(source) == expected


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("SEED = 3", "seed"),
        ("export_onnx(path, batch_size=1)", "saving"),
        ("model.to_onnx(path, batch_size=1)", "saving"),
        ("save_predictions(model, batch_size=256)", "saving"),
        ("export_trained_model(model, batch_size=1)", "saving"),
        ("torch.onnx.export(model, batch_size=1)", "saving"),
        ("LUCKY = 3\ntorch.manual_seed(LUCKY)", "seed"),
        ("TIME_BUDGET = 300", "time budget"),
        ("train_seconds = 5.0", "time budget"),
        ("EVAL_BATCHES = 20", "evaluation"),
        ("TRAIN_FRACTION = 0.8", "evaluation"),
        ("HORIZON = 96", "evaluation"),
        ("a, b = train_test_split(x, test_size=0.2)", "evaluation"),
        ("KEEP = 0.2\na, b = train_test_split(x, test_size=KEEP)", "evaluation"),
        ("N = 50\ndef evaluate():\n  return mean(loss() for _ in range(N))", "evaluation"),
        ("val_loader = DataLoader(d, batch_size=256)", "evaluation"),
        ("step = 0\nwhile True:\n  step += 1", "changes as"),
        ("PEAK_FLOPS = 989.5e12", "machine"),
        ("x = y.sum(axis=1)", "not a setting"),
        ("LOG_EVERY = 10", "logging"),
        ("NUM_CLASSES = 10", "data"),
        ("class C:\n  width: int = 8\nc = C(width=n)", "overrides"),
        ("def fit(x, lr=0.1): ...\nfit(x, rate)", "overrides"),
        ("WIDTH = 8\nprint('hello')", "never used"),
        ("max_depth = -1", "switch"),
    ],
)
def test_what_is_no_setting_is_left_alone(source, reason):
    (found,) = find_settings({"train.py": source})
    assert reason in found.left_alone


@pytest.mark.parametrize(("length", "is_tuned"), [("max_iters", False), ("epochs", True)])
def test_accumulation_is_left_alone_where_it_would_buy_more_data(length, is_tuned):
    settings = find_settings({"config.yaml": f"{length}: 50\ngradient_accumulation_steps: 1\n"})
    assert (settings[1].left_alone is None) == is_tuned


def test_numbers_deep_in_the_code_yield_to_a_full_list_of_settings():
    declared = "".join(f"KNOB_{letter} = 0.5\n" for letter in "ABCDEFGHIJ")
    assert "SGD.momentum" not in tuned(declared + "opt = SGD(p, momentum=0.9)")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "c.yaml",
            "a: &x\n  lr: 1e-3  # was 5\n  betas: [0.9, 0.99]\nb: *x\nc: !t 'n: 4'\nd: 2024-01-02\nval:\n  n: 5",
        ),
        ("c.toml", 'd = 2024-01-02\ns = """\nn = 4\n"""\n[a]\nlr = 1e-3 # 5\nbetas = [\n0.9,\n0.99]\n[val]\nn = 5'),
        ("c.json", '\ufeff{"s": "n: 4, 5", "a": {"lr":1e-3, "betas": [0.9, 0.99], "on": true}, "val": {"n": 5}}'),
    ],
)
def test_config_values_are_found_and_text_is_not(path, text):
    assert tuned(text, path) == {"a.lr": 1e-3, "a.betas[0]": 0.9, "a.betas[1]": 0.99}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_number_is_located_past_wide_characters_and_any_line_ending(ending):
    text = ending.join(["\ufeff# é\x0c\udce9", "a = 'λ🙂'; LR = 0.5  # é", ""])
    (found,) = find_settings({"t.py": text})
    assert (found.line, rewrite(text, {found.number: "0.25"})) == (2, text.replace("0.5", "0.25"))


def test_a_change_has_the_name_that_the_finder_gives():
    before = {"a.yaml": "lr: 0.1\nwidth: 4\n", "b.yaml": "lr: 0.1\n"}
    after = before | {"a.yaml": "# moved\nwidth: 8\nlr: 0.2\nnew: 1\n"}
    assert changed_settings(before, after) == {"a.yaml:lr": 0.2, "width": 8}
    assert {found.name for found in find_settings(before)} == {"a.yaml:lr", "b.yaml:lr", "width"}


@pytest.mark.parametrize("path", ["a.py", "a.yaml", "a.toml", "a.json"])
@given(text=st.text("LR=:[]{}()\"'#*&!-+_.e019, \n\r\t\0é\udc80", max_size=30))
def test_any_text_is_read_without_raising(path, text):
    assert changed_settings({path: text}, {path: text + "\n"}) == {}
    assert all(text[s.number.start : s.number.end] == s.number.text for s in find_settings({path: text}))


@pytest.mark.parametrize("path", ["a.py", "a.yaml", "a.toml", "a.json"])
@pytest.mark.parametrize("value", ["[" * 1200, "9**9**9**9", "1e999", "9" * 5000, "-" * 20_000 + "1", "9" * 400])
def test_absurd_values_are_no_settings(path, value):
    layout = {"a.yaml": "lr: %s", "a.json": '{"lr": %s}'}.get(path, "lr = %s")
    assert find_settings({path: layout % value}) == []


@given(st.dictionaries(st.text("abc", min_size=1), st.integers(-(10**9), 10**9) | st.floats(-1e9, 1e9)))
def test_every_json_number_is_found(values):
    assert {found.name: found.value for found in find_settings({"c.json": json.dumps(values)})} == values
