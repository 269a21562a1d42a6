"""The page of a comparison."""

from collections.abc import Sequence

from surefoot.core.text import counted
from surefoot.report.compare import REWARDS, TOGETHER, at_budget, by_budget, early_endings, figures, findings
from surefoot.report.page.answers import COST, IMPROVED, NEXT, REAL
from surefoot.report.page.model import Answer, Cell, Chart, Page, Role, Section, Series, Table, Tone, estimates
from surefoot.report.words import dollars, duration, signed, span
from surefoot.streams.comparison import MEASURES, ArmResult, Comparison
from surefoot.streams.paired import FEWEST_SEEDS, Finding

_ROLES: dict[Finding, Role] = {"better": "kept", "worse": "crashed"}
_REAL: dict[Finding, tuple[str, Tone]] = {"better": ("Yes", "good"), "worse": ("No", "bad")}


def comparison_page(comparison: Comparison) -> Page:
    tasks = ", ".join(comparison.tasks[task - 1] for task in comparison.scored_tasks)
    groups = by_budget(comparison).values()
    sections = [each for arms in groups for each in (_progress(arms), _gains(arms), _arms(comparison, arms))]
    return Page(
        title=f"Comparison {comparison.name}",
        subtitle=f"{counted(comparison.seeds, 'seed')}, scored on {tasks}. The control is {comparison.control}.",
        answers=_answers(comparison),
        sections=[section for section in sections if section],
        notes=[REWARDS, *early_endings(comparison)],
    )


def _answers(comparison: Comparison) -> list[Answer]:
    """They speak of the arm that gained most in its final solution, and a gain that is real comes first."""
    rivals = [arm for arm in comparison.arms if arm.gains]
    best = max(rivals, key=lambda arm: (arm.gains["final"].finding == "better", arm.gains["final"].mean))
    gain, name, control = best.gains["final"], f"{best.arm}{at_budget(best.budget)}", comparison.control
    change = f"{name} against {control}, in the final solution's mean reward."
    improved = Answer(IMPROVED, signed(gain.mean), [change])
    if gain.mean <= 0:
        improved = Answer(IMPROVED, "Nothing", [f"No arm ended above {control}."])
    headline, tone = _REAL.get(gain.finding, ("Cannot tell", "unsure"))
    again = f"Run it again with --seeds {max(FEWEST_SEEDS, 2 * comparison.seeds)}."
    advice = {"better": f"Prefer {best.arm}.", "worse": f"Stay with {control}."}.get(gain.finding, again)
    interval = [f"For {name}, the final gain is {span(gain.low, gain.high)}."] if gain.low is not None else []
    return [
        improved,
        Answer(REAL, headline, findings(comparison), tone),
        _cost(comparison),
        Answer(NEXT, advice, interval),
    ]


def _cost(comparison: Comparison) -> Answer:
    costs = [arm.cost for arm in comparison.arms]
    usd = None if any(cost.usd is None for cost in costs) else sum(cost.usd or 0.0 for cost in costs)
    time = duration(sum(cost.seconds for cost in costs))
    work = f"{counted(sum(cost.runs for cost in costs), 'run')} in {time}. Agent cost: {dollars(usd)}."
    return Answer(COST, dollars(usd) if usd else time, [work])


def _progress(arms: Sequence[ArmResult]) -> Section:
    steps = [100 * step / max(1, len(arms[0].curve) - 1) for step in range(len(arms[0].curve))]
    series = [Series(arm.arm, "curve" if arm.gains else "reference", steps, arm.curve) for arm in arms]
    chart = Chart(series, "% of the budget", "reward")
    lead = "The best reward so far, as a mean over tasks and seeds."
    return Section(f"progress-{arms[0].budget or 0}", f"Progress{at_budget(arms[0].budget)}", lead, chart)


def _gains(arms: Sequence[ArmResult]) -> Section | None:
    gains = [(arm.arm, MEASURES[key], gain) for arm in arms for key, gain in arm.gains.items()]
    if not gains:
        return None
    rows = [
        [
            Cell(arm, "word"),
            Cell(measure, "word"),
            signed(gain.mean),
            span(gain.low, gain.high, 2),
            Cell(gain.finding, "badge", role=_ROLES.get(gain.finding, "open")),
        ]
        for arm, measure, gain in gains
    ]
    chart = estimates([(f"{arm}: {measure}", g.mean, g.low, g.high) for arm, measure, g in gains], "gain", zero=True)
    table = Table(["Arm", "In", "Gain", "Interval", "Finding"], rows)
    lead = f"Over the control, paired by seed. {TOGETHER}"
    return Section(f"gains-{arms[0].budget or 0}", f"Gains{at_budget(arms[0].budget)}", lead, chart, [table], half=True)


def _arms(comparison: Comparison, arms: Sequence[ArmResult]) -> Section:
    rows = [[Cell(name.capitalize(), "word"), *values] for name, *values in figures(comparison, arms)]
    table = Table(["Measure", *(arm.arm for arm in arms)], rows)
    return Section(f"arms-{arms[0].budget or 0}", f"Each arm{at_budget(arms[0].budget)}", tables=[table])
