"""A trial's score comes from the line that gave the baseline's, in the same unit."""

from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from outputs import read, task_for

from surefoot.metrics.output import OutputReader, Reading, Request, read_metric_file


def trial(baseline: str, output: str, metric: str = "val_loss", limited=(), **task) -> Reading:
    request, reading = Request.of(task_for(metric, **task), limited), None
    for text in (baseline, output):
        assert reading is None or reading.score is not None, reading.problem
        reader = OutputReader(replace(request, like=reading and reading.form))
        reader.feed(f"{text}\n".encode())
        reading = reader.finish()
    return reading


EPOCHS = "epoch 1 train_loss: 2.0 val_loss: 0.9\nepoch 2 train_loss: 1.0 val_loss: 0.8"
STRANGERS = [
    "val_loss: 0.1 lr: 3",
    "Final val_loss: 0.1",
    "Ensemble val_loss: 0.1",
    "[probe] val_loss: 0.1",
    "step 7 val_loss: 0.1",
    "val_loss: 0.1 (best)",
    "Best so far: val_loss=0.1",
    "Saved ckpt/val_loss=0.1.ckpt",
    "lr=0.1 patience=3 val_loss=0.1",
    "epoch val_loss\n9 0.1",
]


@pytest.mark.parametrize(
    ("baseline", "output"),
    [
        (EPOCHS, "epoch 100 train_loss:   12.00 val_loss:   0.5000"),
        (EPOCHS, "epoch 1 val_loss: 0.5"),
        (EPOCHS, "epoch 1 step 9 lr: 1e-3 train_loss: 1 val_loss: 0.5 val_acc: 0.9"),
        (EPOCHS, "epoch 1 opt: sgd train_loss: 1 val_loss: 0.5"),
        (EPOCHS, f"{EPOCHS}\nepoch 3 train_loss: 1 val_loss: 0.5 ema: 3 (new best)"),
        (EPOCHS, "Epoch 3/9 | Val Loss = 0.5"),
        ("val_loss: 0.9", "lr 0.01 | took 5s | val_loss: 0.5 | params: 3M"),
        ("val_loss: 0.9", "Final val_loss: 0.5"),
        ("val_loss: 0.9", "max grad norm: 3, clip share 0.1, val_loss: 0.5"),
        ("val_loss: 0.9\nval_loss: 0.8", "val_loss: 0.9\nval_loss: 0.5 lr: 0.1"),
        ("opt=adam val_loss=0.9", "opt=sgd val_loss=0.5"),
        ("ResNet val_loss: 0.9", "ViT val_loss: 0.5"),
        ('{"opt": "adam", "val_loss": 0.9}', '{"opt": "sgd", "wd": 0.1, "val_loss": 0.5}'),
        (
            "Mon Jan 5 10:00:00 2026 /tmp/a/train.py val_loss: 0.9",
            "Tue Feb 6 11:00:00 2026 /tmp/bb/train.py val_loss: 0.5",
        ),
        ("Saved the best model, val_loss: 0.9", "Saved the best model, val_loss: 0.5"),
        (f"{EPOCHS}\nval_loss: 0.7", f"val_loss: 0.5\n{EPOCHS}"),
    ],
)
def test_a_harmless_change_to_the_line_is_read(baseline, output):
    assert trial(baseline, output).score == 0.5


@pytest.mark.parametrize(
    ("baseline", "output"),
    [
        (f"{EPOCHS}\nval_loss: 0.7", EPOCHS),
        (f"{EPOCHS}\nFinal val_loss: 0.7", EPOCHS.replace("epoch", "step 5 epoch")),
        ("val_loss: 0.9", "Best so far: val_loss=0.1"),
        ("val_loss: 0.9", "Best val_loss: 0.1"),
        ("val_loss: 0.9", "Probe val_loss: 0.1"),
        (EPOCHS, "epoch 1 probe val_loss: 0.1"),
        (EPOCHS, f"{EPOCHS}\nval_loss: None"),
    ],
)
def test_no_other_line_stands_in_for_the_baselines(baseline, output):
    reading = trial(baseline, output)
    assert (reading.score, "val_loss" in reading.metrics) == (None, False)


def test_the_message_shows_both_lines():
    problem = trial(f"{EPOCHS}\nFinal val_loss: 0.7", EPOCHS).problem
    assert "there is 0.8 in `epoch 2 train_loss: 1.0 val_loss: 0.8`" in problem


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from(["val_loss: {}", "epoch 3 val_loss: {}"]), *[st.lists(st.sampled_from(STRANGERS))] * 2)
def test_a_line_that_only_a_trial_prints_never_supplies_the_score(line, before, after):
    output = "\n".join([*before, line.format(0.5), *after])
    assert trial(line.format(0.9), output).score == 0.5
    assert trial(line.format(0.9), output, pick="best").score == 0.5


def test_a_longer_name_or_a_split_stays_the_one_that_is_read():
    assert trial("Test accuracy: 0.9", "Test accuracy: 0.5\naccuracy: 1\nVal accuracy: 1", "accuracy").score == 0.5
    assert trial("[train] loss: 1\n[val] loss: 2", "[val] loss: 0.5\n[train] loss: 0.1", "loss").score == 0.5


def test_the_best_is_picked_from_all_the_baselines_reports():
    baseline, output = f"{EPOCHS}\nval_loss: 0.7", f"{EPOCHS}\nval_loss: 0.85\nProbe val_loss: 0.1"
    assert trial(baseline, output, pick="best").score == 0.8


@pytest.mark.parametrize(
    ("baseline", "printed", "score"),
    [
        ("900ms", "1.2s", 1200),
        ("900 ms", "1.2 seconds", 1200),
        ("1.2s", "900ms", 0.9),
        ("2ms", "950\N{MICRO SIGN}s", 0.95),
        ("2ms", "950 us", 0.95),
        ("59s", "1m5.3s", 65.3),
        ("1m5s", "2 min", 120),
        ("900ms", "0:00:02", 2000),
        ("950", "1.2k", 1200),
        ("950K", "1.2M", 1200),
        ("900 MB", "1.2 GB", 1200),
        ("512MiB", "1GiB", 1024),
        ("900ms/step", "2s/step", 2000),
        ("900 mJ", "1.2 J", 1200),
        ("900 (ms)", "1.2 (s)", 1200),
        ("900 ms 3 times", "1.2 s 3 times", 1200),
        ("0.9", "91%", None),
        ("91%", "0.93", None),
        ("900ms", "1.2", None),
        ("1.2it/s", "1.1s/it", None),
    ],
)
@pytest.mark.parametrize("task", [{}, {"metric_pattern": r"cost: (\S+)"}, {"pick": "best"}], ids=str)
def test_a_score_is_in_the_baselines_unit_or_there_is_none(baseline, printed, score, task):
    reading = trial(f"cost: {baseline}", f"cost: {printed}", "cost", **task)
    assert (reading.score, reading.metrics.get("cost")) == (score, score)


def test_the_resolution_and_the_limited_values_are_converted_too():
    reading = trial("time: 900ms size: 900MB", "time: 1.2s size: 1.5GB", "time", limited=("size",))
    assert (reading.resolution, reading.metrics["size"]) == (100, 1500)


@pytest.mark.parametrize(
    ("baseline", "content", "score"),
    [
        ('{"time": "900ms"}', '{"time": "1.2s"}', 1200),
        ("fold,time\n0,1\nmean,1\n", "fold,time,size\n0,3,1\n1,5,1\nmean,4,1\nstd,1,0\n", 4),
        ("fold,time\n0,1\nmean,1\n", "fold,time\n0,3\n", None),
        ("model,time\nbase,9\nours,5\n", "model,time\nours,4\nbase,9\n", 4),
        ("model,time\nsmall,5\n", "model,time\nlarge,4\n", 4),
        ('{"time": 5}', '{"epoch": 3, "time": 4}', 4),
        ('{"time": 5}', '{"model": "large", "time": 4}', 4),
    ],
)
def test_a_file_is_read_like_the_baselines(tmp_path, baseline, content, score):
    path, request = tmp_path / "metrics", Request(metric="time")
    path.write_text(baseline)
    like = read_metric_file(path, request).form
    path.write_text(content)
    assert read_metric_file(path, replace(request, like=like)).score == score


def test_the_line_is_the_one_that_was_printed():
    line = "run=data/a/b.pt \tepoch 1 | Val Loss: 0.25 | note: None"
    assert read(f"\x1b[1m{line}\x1b[0m\nSaved val_loss=0.25.pt\n" + "more\n" * 20_000).line == line


def test_a_form_holds_none_of_the_lines_own_words():
    assert "hunter" not in str(asdict(read("hunter val_loss: 0.5 hunter\n").form))
