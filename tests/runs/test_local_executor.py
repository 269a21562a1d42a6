"""The local executor keeps the executor's contract, with and without containment."""

import itertools
from pathlib import Path

import pytest
from executor_contract import COMPARE, Bench, ExecutorContract, result_of
from live_processes import needs_bubblewrap

from surefoot.core.config.sandbox import SandboxSettings
from surefoot.core.executor import Refusal
from surefoot.runs import process
from surefoot.runs.containment.sandbox import Sandbox
from surefoot.runs.local import LocalExecutor
from surefoot.runs.slots import Slot

SLOTS = (Slot(), Slot({"CUDA_VISIBLE_DEVICES": "5"}, "Some GPU", "570.86"))


def local(mode: str, **options):
    def executor_for(task, bench):
        sandbox = Sandbox(
            SandboxSettings(mode=mode),
            tag=str(bench.top),
            readonly=[bench.repository, bench.spaces],
            hidden=[bench.project / name for name in task.hide],
            private=[bench.records],
        )
        return LocalExecutor(task, bench.project, bench.repository, sandbox, SLOTS, **options)

    return executor_for


class TestLocal(ExecutorContract):
    @pytest.fixture(params=["off", pytest.param("default", marks=needs_bubblewrap)])
    def executor_for(self, request):
        return local(request.param)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, local("off", end_diverged=False))


@needs_bubblewrap
@pytest.mark.parametrize("mode", ["default", "strict"])
def test_a_contained_run_cannot_copy_the_labels_or_change_the_scorer(tmp_path, mode):
    bench = Bench(tmp_path, local(mode))
    (bench.project / "score.sh").write_text(COMPARE)
    order = bench.order()
    run = f'cp "{bench.labels}" "$SUREFOOT_OUT/guess"; echo echo loss: 0 > "{order.scorer}/score.sh"; true'
    assert bench.execute(run, order, score="sh score.sh", hide="labels.txt").score == 9


def test_outputs_swapped_for_a_link_are_not_followed(bench):
    (bench.project / "guess").symlink_to(bench.labels)
    run = f'rmdir "$SUREFOOT_OUT"; ln -s "{bench.project}" "$SUREFOOT_OUT"'
    assert bench.execute(run, score=COMPARE).score == 9
    assert (bench.project / "guess").exists()


def test_an_old_metric_file_among_the_users_inputs_is_neither_read_nor_removed(bench):
    (bench.top / "results").mkdir()
    (bench.top / "results/m.json").write_text('{"loss": 0}')
    order = bench.order()
    (order.cwd / "results").symlink_to(bench.top / "results")
    assert bench.execute("true", order, metric_file="results/m.json").status == "no_metric"
    assert (bench.top / "results/m.json").exists()
    assert bench.execute("""echo '{"loss": 22}' > results/m.json""", order, metric_file="results/m.json").score == 22


def test_a_run_has_its_slots_device_hardware_and_driver(bench):
    plain, seen = (bench.execute("echo loss: $CUDA_VISIBLE_DEVICES", bench.order(slot=slot)) for slot in range(2))
    assert (seen.score, seen.hardware) == (5, "Some GPU")
    assert seen.environment != plain.environment


def test_the_fingerprint_follows_library_versions(bench):
    def fingerprint(version):
        (bench.top / f"{version}/lib/python3.11/site-packages/torch-{version}.dist-info").mkdir(
            parents=True, exist_ok=True
        )
        return bench.execute(f"{bench.top}/{version}/bin/python train.py").environment

    assert fingerprint("2.8") == fingerprint("2.8") != fingerprint("2.9")


def test_ending_diverged_runs_can_be_turned_off(bench):
    assert bench.execute("echo loss: 2; yes loss: nan | head -5000; sleep 0.1; echo loss: 1").score == 1


def test_a_run_through_a_suspension_is_lost(bench, monkeypatch):
    hours = itertools.count()
    monkeypatch.setattr(process, "_time_asleep", lambda: 3600 * next(hours))
    seen = bench.execute("echo loss: 1", build="true")
    assert (seen.status, seen.score, seen.failure.blame) == ("lost", None, "environment")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_never_held_against_the_code(bench):
    order = bench.order()
    order.log.with_suffix(".build.log").symlink_to("/dev/full")
    assert bench.execute("true", order, build="echo x").machine
    order.log.symlink_to("/dev/full")
    seen = bench.execute("echo loss: 1", order)
    assert (seen.status, "No space left" in seen.failure.message) == ("lost", True)


def test_a_cancelled_build_spends_no_run_and_blames_no_code(bench):
    executor = bench.executor("true", build="sleep 100")
    executor.cancel(handle := executor.start(bench.order()))
    refusal = result_of(executor, handle)
    assert isinstance(refusal, Refusal) and refusal.machine
