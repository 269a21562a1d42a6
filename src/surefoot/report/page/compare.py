"""The page of a comparison."""

from collections.abc import Sequence

from surefoot.evidence.paired import FEWEST_SEEDS, Finding
from surefoot.report.compare import early_endings, findings
from surefoot.report.page.answers import COST, IMPROVED, NEXT, REAL
from surefoot.report.page.methods import estimates
from surefoot.report.page.model import Answer, Cell, Chart, Page, Role, Section, Series, Table
from surefoot.report.page.trials import signed, span
from surefoot.report.words import counted, dollars, duration, rate_cells
from surefoot.streams.comparison import MEASURES, ArmResult, Comparison

_ROLES: dict[Finding, Role] = {"better": "kept", "worse": "crashed"}


def comparison_page(comparison: Comparison) -> Page:
    tasks = ", ".join(comparison.tasks[task - 1] for task in comparison.scored_tasks)
    budgets = dict.fromkeys(arm.budget for arm in comparison.arms)
    groups = [[arm for arm in comparison.arms if arm.budget == budget] for budget in budgets]
    sections = [each for arms in groups for each in (_progress(arms), _gains(arms), _arms(comparison, arms))]
    return Page(
        title=f"Comparison {comparison.name}",
        subtitle=f"{counted(comparison.seeds, 'seed')}, scored on {tasks}. The control is {comparison.control}.",
        answers=_answers(comparison),
        sections=[section for section in sections if section],
        notes=[
            "Rewards are on the hidden test: 0 is the trivial predictor's score, and 1 the reference's.",
            *early_endings(comparison),
        ],
    )


def _answers(comparison: Comparison) -> list[Answer]:
    """They speak of the arm that gained most in its final solution, and a gain that is real comes first."""
    rivals = [arm for arm in comparison.arms if arm.gains]
    best = max(rivals, key=lambda arm: (arm.gains["final"].finding == "better", arm.gains["final"].mean))
    gain, name, control = best.gains["final"], f"{best.arm}{_at(best)}", comparison.control
    change = f"{name} against {control}, in the final solution's mean reward."
    improved = Answer(IMPROVED, signed(gain.mean), [change])
    if gain.mean <= 0:
        improved = Answer(IMPROVED, "Nothing", [f"No arm ended above {control}."])
    real, advice = {
        "better": (Answer(REAL, "Yes", findings(comparison), "good"), f"Prefer {best.arm}."),
        "worse": (Answer(REAL, "No", findings(comparison), "bad"), f"Stay with {control}."),
    }.get(
        gain.finding,
        (
            Answer(REAL, "Cannot tell", findings(comparison), "unsure"),
            f"Run it again with --seeds {max(FEWEST_SEEDS, 2 * comparison.seeds)}.",
        ),
    )
    interval = [f"For {name}, the final gain is {span(gain.low, gain.high)}."] if gain.low is not None else []
    return [improved, real, _cost(comparison), Answer(NEXT, advice, interval)]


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
    return Section(f"progress-{arms[0].budget or 0}", f"Progress{_at(arms[0])}", lead, chart)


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
    lead = "Over the control, paired by seed. All the intervals hold together 95% of the time."
    return Section(f"gains-{arms[0].budget or 0}", f"Gains{_at(arms[0])}", lead, chart, [table], half=True)


def _arms(comparison: Comparison, arms: Sequence[ArmResult]) -> Section:
    figures = [_figures(arm, comparison.target) for arm in arms]
    rows = [[Cell(name, "word"), *(each[name] for each in figures)] for name in figures[0]]
    table = Table(["Measure", *(arm.arm for arm in arms)], rows)
    return Section(f"arms-{arms[0].budget or 0}", f"Each arm{_at(arms[0])}", tables=[table])


def _figures(arm: ArmResult, target: float) -> dict[str, str]:
    valid, repeated = rate_cells(arm.valid_rate, arm.repeated_bug_rate)
    return {
        **{f"Reward: {name}": f"{getattr(arm.means, key):.3f}" for key, name in MEASURES.items()},
        "Final reward's spread over seeds": "unknown" if arm.spread is None else f"{arm.spread:.3f}",
        "Valid runs": valid,
        "Repeated bugs": repeated,
        "Studies with no valid result": f"{arm.without_result} of {arm.studies}",
        "Studies that gave up": f"{arm.gave_up} of {arm.studies}",
        f"Studies that reach {target:g}": f"{arm.reached_target:.0%}",
        "Studies that reach the control's final": f"{arm.reached_control:.0%}",
        "Median runs to reach it": str(arm.runs_to_control or "not reached"),
        "Runs": f"{arm.cost.runs:,}",
        "Time": duration(arm.cost.seconds),
        "Agent calls": f"{arm.cost.calls:,}",
        "Agent cost": dollars(arm.cost.usd),
    }


def _at(arm: ArmResult) -> str:
    return f" at {arm.budget} runs" if arm.budget else ""
