"""What a study's agents cost, and where its time went."""

from surefoot.report.words import dollars, duration, table
from surefoot.study.study import Study
from surefoot.study.summary import RoleCost, Status

ROLE_HEADER = ("role", "calls", "time", "tokens in", "tokens out", "cost")


def section(study: Study, status: Status) -> list[str]:
    history = study.history
    lines = [f"{agent}: {payer}" for agent, payer in history.sitting.credentials.items() if agent != "tuner"]
    if lines or status.cost_usd != 0:
        rows = [[role, *role_cells(cost)] for role, cost in status.cost_by_role.items()]
        lines = [f"Agent cost: {spent(status.cost_usd, history.usd)}", *lines, *table(ROLE_HEADER, rows)]
    return [*lines, *measuring(status)]


def role_cells(cost: RoleCost) -> list[str]:
    tokens = ("unknown" if count is None else f"{count:,}" for count in (cost.input_tokens, cost.output_tokens))
    return [f"{cost.calls:,}", duration(cost.seconds), *tokens, spent(cost.usd, cost.known_usd)]


def spent(total: float | None, known: float) -> str:
    return f"at least {dollars(known)}" if total is None and known else dollars(total)


def measuring(status: Status) -> list[str]:
    return [] if status.measuring_share is None else [f"Measuring took {status.measuring_share:.0%} of the time."]
