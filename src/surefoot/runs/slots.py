"""Share the machine's GPUs or CPU threads between the runs that go at once."""

import os
import platform
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from surefoot.core.errors import SurefootError
from surefoot.core.text import counted

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "TF_NUM_INTRAOP_THREADS",
)
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


@dataclass(frozen=True, slots=True)
class Gpu:
    """`id` is how CUDA_VISIBLE_DEVICES names it."""

    id: str
    name: str
    uuid: str = ""
    driver: str = ""


@dataclass(frozen=True, slots=True)
class Slot:
    """A place for one run at a time. `env` is added to the run's environment. `driver` is empty without a GPU."""

    env: Mapping[str, str] = field(default_factory=dict)
    hardware: str = ""
    driver: str = ""


def gpus() -> list[Gpu]:
    """The NVIDIA GPUs that the user has exposed. As in CUDA, the list ends at the first entry that names none."""
    installed, visible = _installed(), os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return installed
    found: dict[str, Gpu] = {}
    for entry in map(str.strip, visible.split(",")):
        if not (gpu := _named(entry, installed)):
            break
        found[entry] = replace(gpu, id=entry)
    return list(found.values())


def plan_slots(count: int, share_gpus: bool = False) -> tuple[list[Slot], str | None]:
    """`count` slots, each with a GPU if there are any and a share of the CPU threads, and at most one warning."""
    if count < 1:
        raise SurefootError(f"A study needs at least one slot, not {count}. Set --slots to 1 or more.")
    devices, cores = gpus(), _cores()
    if count == 1:
        return [_slot({}, devices)], None
    if devices and count > len(devices) and not share_gpus:
        raise SurefootError(
            f"{count} slots need {count} GPUs and Surefoot sees {len(devices)}. Sharing a GPU distorts time-limited "
            f"training. Use --slots {len(devices)}, or set share_gpus = true, or set CUDA_VISIBLE_DEVICES to nothing "
            "if the task uses no GPU."
        )
    threads = _threads(max(1, cores // count))
    dealt = [devices[index % len(devices)] for index in range(count)] if devices else []
    slots = [_slot(threads | _only(gpu), [gpu]) for gpu in dealt] or [_slot(threads, [])] * count
    crowded = f"{count} slots share {counted(cores, 'CPU core')}, so runs slow each other and timings are less exact."
    return slots, crowded if count > cores else None


def allotted_slot(cpus: int) -> Slot:
    """The slot of a process to which a scheduler has given so many cores, and the GPUs that it can see."""
    return _slot(_threads(cpus), gpus())


@cache
def cpu_name() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*:\s*(.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return " ".join(found[1].split())
    return _ask("sysctl", "-n", "machdep.cpu.brand_string").strip() or platform.machine()


def _slot(env: dict[str, str], devices: list[Gpu]) -> Slot:
    names = [name if n == 1 else f"{n} x {name}" for name, n in Counter(gpu.name for gpu in devices).items()]
    return Slot(env, " + ".join(names) or cpu_name(), devices[0].driver if devices else "")


def _only(gpu: Gpu) -> dict[str, str]:
    """nvidia-smi counts by bus and CUDA by speed. Numbers that the user gave keep the meaning that they had."""
    order = {} if "CUDA_VISIBLE_DEVICES" in os.environ else {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    return {"CUDA_VISIBLE_DEVICES": gpu.id, **order}


def _threads(share: int) -> dict[str, str]:
    """A lower limit of the user's own stays."""
    limits = {name: os.environ.get(name, os.environ.get("OMP_NUM_THREADS", "")) for name in _THREAD_LIMITS}
    return {name: own if own.isdecimal() and 0 < int(own) < share else str(share) for name, own in limits.items()}


def _cores() -> int:
    """A container often sees every core of its host and may use only a few."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        return max(1, min(cores, quota // period))
    return cores


def _installed() -> list[Gpu]:
    listing = _ask("nvidia-smi", "--query-gpu=index,name,uuid,driver_version", "--format=csv,noheader")
    return [Gpu(*row) for row in re.findall(r"^(\d+), *(.+), *(\S+), *(\S+)\s*$", listing, re.MULTILINE)]


def _named(entry: str, installed: list[Gpu]) -> Gpu | None:
    if entry.startswith("MIG-") and installed:
        profile = re.search(rf"MIG +(\S+).*{re.escape(entry)}", _ask("nvidia-smi", "-L"))
        return replace(installed[0], name=f"{installed[0].name} MIG {profile[1] if profile else 'slice'}", uuid=entry)
    matches = (gpu for gpu in installed if entry == gpu.id or (entry.startswith("GPU-") and gpu.uuid.startswith(entry)))
    return next(matches, None)


def _ask(program: str, *arguments: str) -> str:
    """What a program prints, or nothing if it is missing or fails."""
    if shutil.which(program):
        with suppress(OSError, subprocess.SubprocessError):
            return subprocess.run([program, *arguments], capture_output=True, text=True, timeout=30, check=True).stdout
    return ""
