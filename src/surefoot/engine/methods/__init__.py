"""The methods that a config turns on, in the order that they are consulted."""

from surefoot.engine.context import Context
from surefoot.engine.method import Method
from surefoot.engine.methods import cards, continual, duplicates, islands, ledger, rehearse, strategy, streaks, tree


def make_methods(context: Context) -> list[Method]:
    # The tournament comes last, since it turns the move that the others have shaped into a job.
    return [
        streaks.Excuses(),  # before any method can learn from a failure that it excuses
        duplicates.Duplicates(context),
        *islands.methods(context),
        *islands.on_each(context, strategy.methods),
        ledger.FailureLedger(context),  # one for all islands
        *tree.methods(context),
        *cards.methods(context),
        *continual.methods(context),
        *islands.on_each(context, rehearse.methods),
    ]
