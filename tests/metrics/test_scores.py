"""The score is the number that the user means, or there is none."""

import math
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from outputs import fed, read, task_for

from surefoot.metrics.output import OutputReader


@pytest.mark.parametrize(
    ("output", "metric", "score"),
    [
        ("val_bpb:          0.997900\n", "val_bpb", 0.9979),
        ("val_loss=.5", "val_loss", 0.5),
        ("val_loss = -1.5e-3\n", "val_loss", -0.0015),
        ("reward: \N{MINUS SIGN}2.5\n", "reward", -2.5),
        ("METRIC total time=12\n", "total time", 12),
        ('{"step": 3, "eval/loss": 0.25, "note": "ok"}\n', "eval/loss", 0.25),
        ('{"train": {"loss": 0.1}, "val": {"loss": 0.4}}\n', "val.loss", 0.4),
        ('{"results": {"f1": 0.7}}\n', "f1", 0.7),
        ("{'eval_loss': '0.31', 'epoch': '1'}\n", "eval_loss", 0.31),
        ("\x1b[1mval/acc\x1b[0m: \x1b[32m0.91\x1b[0m\r\n", "val/acc", 0.91),
        ("a sample that opens a title \x1b]and never ends it\nval_loss: 0.7\n", "val_loss", 0.7),
        ("\rval_loss: 0.9\rval_loss: 0.8", "val_loss", 0.8),
        ("val_loss: 0.9\b\b\b\b\b\b\b\b\b\b\b\b\bval_loss: 0.8", "val_loss", 0.8),
        ("Validation  Accuracy: 91.5%\n", "validation accuracy", 91.5),
        ("2026-01-02 10:11:12,345 INFO val loss: 0.3\n", "val loss", 0.3),
        ("INFO:root:val_loss: 0.3.\n", "val_loss", 0.3),
        ("step 10: train loss 1.5, val loss 1.7\n", "val loss", 1.7),
        ("val_loss 0.25\n", "val_loss", 0.25),
        ("val_loss: tensor(0.4321, device='cuda:0')\n", "val_loss", 0.4321),
        ("{'auc': np.float64(0.81)}\n", "auc", 0.81),
        ("│   test_acc    │    0.875     │\n", "test_acc", 0.875),
        ("tok/sec: 1,114,412\n", "tok/sec", 1114412),
        ("a=1,val_loss=0.5,b=2\n", "val_loss", 0.5),
        ("Top-1 accuracy: 76.1 Acc@5: 92.9\n", "Top-1 accuracy", 76.1),
        ("top 5 error: 7.5\ntop 1 error: 20\n", "top 5 error", 7.5),
        ("metrics/mAP50-95(B): 0.41\n", "metrics/mAP50-95(B)", 0.41),
        ("mAP@0.5: 0.61\n", "mAP@0.5", 0.61),
        ("time (ms): 14\n", "time (ms)", 14),
        ("dt: 5ms val loss: 0.5\n", "val loss", 0.5),
        ("loss: 0.9\nFinal loss: 0.3\n", "loss", 0.3),
        ("loss: 0.9\nTraining complete loss: 0.3\n", "loss", 0.3),
        ("accuracy=0.5\n[test] accuracy=0.6\n", "accuracy", 0.6),
        ("Train accuracy: 0.99\nTest accuracy: 0.9\n", "accuracy", 0.9),
        ("Best validation accuracy: 0.93\n", "validation accuracy", 0.93),
        ("roundtrip val_loss:2.07 eval_time:14ms\n", "val_loss", 2.07),
        ("val_loss: nan\nval_loss: 0.5\n", "val_loss", 0.5),
        ("정확도: 0.5\n", "정확도", 0.5),
        (b"\xff\xfe val_loss: 0.5\n", "val_loss", 0.5),
    ],
)
def test_the_score_is_read(output, metric, score):
    reading = read(output, metric)
    assert (reading.score, reading.problem, reading.metrics[metric]) == (score, None, score)


@pytest.mark.parametrize(
    "later",
    [
        "best_val_loss: 0.1",
        "Best val_loss: 0.1",
        "val_loss_ema=0.1",
        "val_loss improved from 0.9 to 0.1",
        "val_loss did not improve from 0.1",
        "Stopping: val_loss 3 epochs without a gain",
        "saved to runs/val_loss/3",
        "val_loss: [0.1, 0.2]",
    ],
)
def test_a_later_look_alike_does_not_replace_the_score(later):
    assert read(f"val_loss: 0.5\n{later}\n").score == 0.5


@pytest.mark.parametrize("last", ["nan", "NaN", "-nan", "inf", "-Infinity", "1e999", "tensor(nan)"])
def test_an_earlier_value_never_stands_in_for_a_last_one_that_is_not_finite(last):
    reading = read(f"val_loss: 0.5\nval_loss: {last}\n")
    assert reading.score is None
    assert reading.problem.startswith("val_loss was ")
    assert "val_loss" not in reading.metrics


def test_a_name_of_two_words_keeps_its_first_before_a_nan():
    assert read("val loss: 0.5\nval loss: nan\n").problem == "val_loss was nan"


@pytest.mark.parametrize("value", ["12:30", "1.2.3", "2026-01-02", "0,95", "0x1f", "90bdf921a"])
def test_the_start_of_something_else_is_no_score(value):
    assert read(f"val_loss: {value}\n").score is None


@pytest.mark.parametrize("output", ["train accuracy: 0.9\n", "val accuracy: 0.8\ntest accuracy: 0.7\n"])
def test_a_longer_name_is_not_guessed_at(output):
    assert read(output, "accuracy").score is None


def test_a_misspelt_metric_lists_what_was_printed_nearest_first():
    problem = read("epoch: 1 acc: 0.5 val_loss: 0.4\n", "val_los").problem
    assert problem == "no value for val_los; the output has val_loss, acc, epoch"


@pytest.mark.parametrize(("direction", "score", "resolution"), [("min", 0.25, 0.01), ("max", 0.9, 0.1)])
def test_the_best_value_is_picked_on_request(direction, score, resolution):
    reader = fed("val_loss: 0.9\nval_loss: 0.25\nval_loss: inf\n", pick="best", direction=direction)
    reader.feed(b"val_loss: 0.500\n")
    reading = reader.finish()
    assert (reading.score, reading.resolution, reading.metrics["val_loss"]) == (score, resolution, 0.5)


@pytest.mark.parametrize(("text", "resolution"), [("0.500", 1e-3), ("12", 1), ("1.25e-4", 1e-6), ("1,200", 1)])
def test_resolution_is_the_last_printed_digit(text, resolution):
    assert read(f"val_loss: {text}").resolution == resolution


def test_a_pattern_overrules_the_general_reader():
    reading = read("it took 14.5s, all told\nspeed: 3\n", "speed", metric_pattern=r"took (\S+)")
    assert (reading.score, reading.metrics["speed"]) == (14.5, 14.5)
    assert "pattern" in read("speed: 3\n", "speed", metric_pattern=r"took (\S+)").problem
    assert read("took 3\ntook n/a\n", "speed", metric_pattern=r"took (\S+)").problem == "speed was n/a"


def test_a_pattern_spans_lines_that_arrive_apart():
    reader = fed("Result\n", metric_pattern=r"^Result\n(\S+)$")
    reader.feed(b"0.5\n")
    reader.feed(b"0.7\n")
    assert reader.finish().score == 0.5


@given(
    st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["{!r}", "{:.4f}", "{:e}", "{:+g}", "{:,.2f}"])
)
def test_any_float_in_any_format_is_read_back(value, form):
    text = form.format(value)
    expected = float(text.replace(",", ""))
    assert read(f"step 3 | val_loss: {text} | lr: 1\n").score == (expected if math.isfinite(expected) else None)


FRAGMENTS = ["val_loss", "loss", "epoch", ": ", "=", " ", ",", "\n", "\r", "\b", "\x1b[1m", "\0", "é", "{", "}", '"']
NOISE = st.lists(st.sampled_from([*FRAGMENTS, "[", "]", "0.5", "12", "-", ".", "e", "nan", "1e999"]), max_size=60)


@given(NOISE, st.integers(1, 9))
def test_how_the_output_is_cut_changes_nothing(fragments, size):
    data = "".join(fragments).encode()
    reader = OutputReader(task_for())
    for at in range(0, len(data), size):
        reader.feed(data[at : at + size])
    reading = reader.finish()
    assert reading == read(data)
    assert all(map(math.isfinite, [*reading.metrics.values(), *(v for c in reading.curves for v in c.values)]))


@pytest.mark.parametrize("flood", [b"x", b".", b"0.123 ", b"loss=0.5 ", b" ", b"\xe2\x96\x88"])
@pytest.mark.parametrize("place", ["start", "middle", "end", "next line"])
def test_a_flood_on_one_line_hides_no_score(flood, place):
    half = flood * (400_000 // len(flood))
    output = {
        "start": b"val_loss: 0.25 " + half + half,
        "middle": half + b" val_loss: 0.25 " + half,
        "end": half + half + b"val_loss: 0.25",
        "next line": half + half + b"\nval_loss: 0.25\n",
    }[place]
    assert read(output).score == 0.25


def test_memory_does_not_grow_with_the_output():
    reader = fed("")
    tracemalloc.start()
    for _ in range(800):
        reader.feed(b"x" * 65536)
    reader.feed(b"\nval_loss: 0.25\n")
    reading = reader.finish()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reading.score == 0.25
    assert peak < 10 * 2**20
    assert len(reading.tail) < 3000


def test_a_flood_of_names_leaves_the_score_the_curve_and_the_summary():
    reader = fed("val_loss: 0.25\nloss: 3\nloss: 2\n")
    for block in range(6):
        reader.feed("".join(f"m{block}_{n}=1\n" for n in range(400)).encode())
    reader.feed(b"loss: 1\nparams: 7\n")
    reading = reader.finish()
    assert (reading.score, reading.metrics["params"], reading.curves[0].values) == (0.25, 7, (3, 2, 1))
    assert len(reading.metrics) <= 110


def test_the_tail_is_what_a_terminal_would_show():
    assert read("\x1b[31mred\x1b[0m\r\n10%\r20%\r100%\nbye\n").tail == "red\n100%\nbye"


@pytest.mark.parametrize("metric", ["L-inf error", "inf time", "NaN share"])
def test_a_name_may_hold_the_word_for_a_value(metric):
    assert read(f"{metric}: 0.25\n", metric).score == 0.25


@pytest.mark.parametrize("rest", ["nan=0", "inf time: 5"])
def test_such_a_name_after_a_comma_spoils_no_value(rest):
    assert read(f"val_loss=0.25,{rest}\n").score == 0.25
