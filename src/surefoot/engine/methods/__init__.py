"""The methods that a config turns on, in the order that they are consulted."""

from surefoot.engine.context import Context
from surefoot.engine.method import Method
from surefoot.engine.methods import ledger, rehearse, strategy


def make_methods(context: Context) -> list[Method]:
    # The tournament comes last, since it turns the move that the others have shaped into a job.
    return [*strategy.methods(context), *ledger.methods(context), *rehearse.methods(context)]
