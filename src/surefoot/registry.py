"""The methods, each a folder of `methods/`. Nothing else imports one: the rest of Surefoot asks here for its parts.

A method has only the parts that it needs, and each is loaded when it is first asked for:

- `__init__.py`: `COMMANDS`, its lines in `--help`.
- `settings.py`: `Sections`, its tables in surefoot.toml.
- `events.py`: its entries in the journal, and `kept_edits`, the commits that hold the user's own code.
- `method.py`: `methods(context)`, the `Method` objects that the config turns on.
- `templates/`: its briefs.
- `report.py`: `findings` and `workings`, its sections of both `status` and the page.
- `page.py`: its sections of the page alone.
- `commands.py` and `request.py`: its commands, and what `Study` does for them.
- `patches.py`: `write(context, history)`, its files of the result, once a sitting has ended.
- `arms.py`: its words in a stream's arm, and what it carries between tasks.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# In the order that they are consulted.
METHODS = (
    "islands",
    "team",  # before any method can spend an agent's call on a turn that is the tuner's
    "strategy",
    "ledger",
    "family",
    "cases",
    "stopping",
    "cards",
    "continual",
    "trying",  # before ablation, whose gate then wraps its own: an ablation under way ends before an edit is judged
    "ablation",
    "rehearse",  # last, since it turns the move that the others have shaped into a job
)


def provided(method: str, part: str, name: str) -> Any:
    """What one method's part, such as "report", has by that name, or None. The part "" is its `__init__.py`."""
    module = f"surefoot.methods.{method}.{part}".rstrip(".")
    return getattr(import_module(module), name, None) if method in METHODS and find_spec(module) else None


@cache
def hooks(part: str, name: str) -> tuple[Callable[..., Any], ...]:
    """That function or class from each method that has it."""
    return tuple(found for method in METHODS if (found := provided(method, part, name)))


def template_folders() -> list[Path]:
    return [Path(__file__).parent / "methods" / method / "templates" for method in METHODS]


def load_events() -> None:
    """So that a journal knows every kind that it may hold."""
    for method in METHODS:
        provided(method, "events", "__name__")
