"""How a log was read and how noisy it is, as `audit` and `judge` both show it."""

from dataclasses import asdict
from typing import Any

from surefoot.core.text import counted
from surefoot.logs import Log
from surefoot.logs.noise import Noise
from surefoot.report.words import better


def reading_lines(log: Log, noise: Noise | None) -> list[str]:
    segment = log.latest
    return [
        f"Metric     {log.metric} ({segment.metric_basis})",
        f"Direction  {better(log.direction)} ({segment.direction_basis})",
        f"Noise      {noise_text(noise)}",
        *(f"Note       {note}" for note in log.notes),
    ]


def noise_text(noise: Noise | None) -> str:
    """The estimate, its evidence and how rough it is."""
    if noise is None:
        return "unknown: too few repeats and near-ties. Log three runs of the baseline, or pass --noise."
    if noise.source == "stated":
        return f"{noise.value:.2g}, from --noise"
    if noise.source == "exact ties":
        return f"{noise.value:.2g}, the last digit, as {noise.rows} runs tie exactly. A fixed seed can hide more."
    interval = f"90% between {noise.low:.2g} and {noise.high:.2g}"
    if noise.source == "repeats":
        return f"{noise.value:.2g}, from {noise.rows} runs that repeat the same code; {interval}"
    evidence = "near-ties" if noise.source == "near-ties" else "near-ties and repeats"
    return f"about {noise.value:.2g}, a rough estimate from {noise.rows} {evidence}; {interval}"


def reading_json(log: Log, noise: Noise | None) -> dict[str, Any]:
    return {
        "metric": log.metric,
        "direction": log.direction,
        "metric_basis": log.latest.metric_basis,
        "direction_basis": log.latest.direction_basis,
        "noise": noise.value if noise else None,
        "noise_estimate": asdict(noise) if noise else None,
        "notes": log.notes,
    }


def percent(confidence: float) -> str:
    """Rounded down, so that what misses a threshold never seems to meet it, and nothing seems certain."""
    return f"{min(int(100 * confidence), 99)}%"


def tally(log: Log) -> str:
    counts = {"kept": log.count("keep"), "discarded": log.count("discard"), "crashed": log.count("crash")}
    total = len(log.rows)
    if other := total - sum(counts.values()):
        counts["other"] = other
    return f"{counted(total, 'experiment')}: {', '.join(f'{n:,} {word}' for word, n in counts.items())}"
