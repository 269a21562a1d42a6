"""The methods that a config turns on, in the order that they are consulted."""

from surefoot.core.method import Method
from surefoot.methods.cards import method as cards
from surefoot.methods.continual import method as continual
from surefoot.methods.family import method as tree
from surefoot.methods.islands import method as islands
from surefoot.methods.ledger import method as ledger
from surefoot.methods.rehearse import method as rehearse
from surefoot.methods.strategy import method as strategy
from surefoot.work import copies as duplicates
from surefoot.work import excuses as streaks
from surefoot.work.context import Context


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
