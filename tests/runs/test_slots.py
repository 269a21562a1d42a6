"""Slots share out GPUs and threads. nvidia-smi is scripted."""

import pytest

from surefoot.core.errors import SurefootError
from surefoot.runs import slots
from surefoot.runs.slots import cpu_name, gpus, plan_slots

SMI = """#!/bin/sh
if [ "$1" = -L ]; then echo '  MIG 1g.10gb     Device  0: (UUID: MIG-77)'; exit; fi
echo '0, NVIDIA H100 80GB HBM3, GPU-aa11, 570.86'
echo '1, NVIDIA H100 80GB HBM3, GPU-bb22, 570.86'
echo '2, NVIDIA L4, GPU-cc33, 570.86'
"""


@pytest.fixture(autouse=True)
def smi(tmp_path, monkeypatch):
    for name in ("CUDA_VISIBLE_DEVICES", *slots._THREAD_LIMITS):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(slots.os, "sched_getaffinity", lambda pid: range(8), raising=False)
    monkeypatch.setattr(slots, "_CPU_QUOTA", tmp_path / "cpu.max")
    (tmp_path / "nvidia-smi").write_text(SMI)
    (tmp_path / "nvidia-smi").chmod(0o755)
    return tmp_path / "nvidia-smi"


def devices(planned):
    return [slot.env["CUDA_VISIBLE_DEVICES"] for slot in planned[0]]


@pytest.mark.parametrize(
    ("visible", "found"),
    [("2, 0", ["2", "0"]), ("", []), ("-1", []), ("1,7,0", ["1"]), ("GPU-cc,MIG-77", ["GPU-cc", "MIG-77"])],
)
def test_only_exposed_gpus_count(monkeypatch, visible, found):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [gpu.id for gpu in gpus()] == found


def test_each_slot_has_its_own_gpu_and_knows_its_name():
    planned = plan_slots(3)
    assert (devices(planned), planned[1]) == (["0", "1", "2"], None)
    assert [slot.hardware for slot in planned[0]][1:] == ["NVIDIA H100 80GB HBM3", "NVIDIA L4"]
    assert planned[0][0].env["CUDA_DEVICE_ORDER"] == "PCI_BUS_ID"


def test_the_users_numbers_keep_their_meaning(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,MIG-77")
    planned = plan_slots(2)
    assert devices(planned) == ["2", "MIG-77"]
    assert "CUDA_DEVICE_ORDER" not in planned[0][0].env
    assert planned[0][1].hardware.endswith("MIG 1g.10gb")


def test_sharing_a_gpu_needs_the_setting():
    with pytest.raises(SurefootError, match=r"4 slots need 4 GPUs and Surefoot sees 3.*share_gpus"):
        plan_slots(4)
    assert devices(plan_slots(4, share_gpus=True)) == ["0", "1", "2", "0"]


def test_one_slot_leaves_the_users_variables_alone():
    (slot,), warning = plan_slots(1)
    assert (slot.env, slot.hardware, warning) == ({}, "2 x NVIDIA H100 80GB HBM3 + NVIDIA L4", None)


@pytest.mark.parametrize("script", ["", "#!/bin/sh\necho 'NVIDIA-SMI has failed'; exit 9"])
def test_without_a_gpu_slots_share_the_threads(smi, monkeypatch, script):
    smi.write_text(script) if script else smi.unlink()
    monkeypatch.setenv("MKL_NUM_THREADS", "1")
    (first, _), warning = plan_slots(2)
    assert (first.env["OMP_NUM_THREADS"], first.env["MKL_NUM_THREADS"], warning) == ("4", "1", None)
    assert first.hardware == cpu_name() != ""
    assert "CUDA_VISIBLE_DEVICES" not in first.env


def test_more_slots_than_a_containers_cores_is_allowed_with_a_warning(smi):
    smi.unlink()
    smi.with_name("cpu.max").write_text("200000 100000\n")
    planned, warning = plan_slots(3)
    assert [slot.env["OMP_NUM_THREADS"] for slot in planned] == ["1"] * 3
    assert "3 slots share 2 CPU cores" in warning
