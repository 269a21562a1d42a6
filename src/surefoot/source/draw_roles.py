"""Judges whether a draw of random numbers makes or splits the data, or belongs to training.

Where nothing says which, a draw that could be the data's counts as the data's: varying it would change the task.
"""

import ast
from pathlib import PurePosixPath

from surefoot.source.draws import SPLITTERS, Event
from surefoot.source.program import Program
from surefoot.source.syntax import FUNCTIONS, assigned_names, bare_name
from surefoot.source.vocabulary import Phrases, data, data_names, evaluation, held_out, result, splitting, words

_TRAINS = Phrases(
    r"""^train$, ^train (?:model|step|epoch|loop|one \w+|and \w+), trainer, fit, model\w*, net(?:work)?, init,
    initial\w*, weights?, params?, optim\w*, \w*batch(?:es)?, aug\w*, drop\w*, collate\w*, getitem, forward,
    transforms?, sgd, step"""
)
_LOADS = Phrases(r"load, rows, examples, features, labels, targets, points, [xy]s, train (?:[xy]|set|idx)")
_COMPUTED = Phrases(
    r"""pred\w*, logits, out\w*, probs?, resid\w*, \w*batch\w*, ^val$, losses, scores, errs?, errors, r?mse, mae, ppl,
    auc, f1, hist\w*, curves?, best, metrics, results?, time"""
)
_ORDERS = ("permutation", "permuted", "randperm", "shuffle", "choice", "choices", "sample")
_HOPS = 3


def named_as_data(draw: Event, program: Program) -> bool | None:
    """What the nearest telling name says: the call's, a variable's, or a function's. None if there is none."""
    call, name = draw.call, bare_name(draw.call.func)
    if SPLITTERS(name) or (name == "sample" and draw.seed is not None):
        return True
    generator = bare_name(call.func.value) if isinstance(call.func, ast.Attribute) else ""
    if not isinstance(draw.stream, str) and draw.stream is not call and _is_data([generator]):
        return True
    if name[:1].isupper() or name.endswith("_") or name.startswith("dropout"):  # a layer, a model or a loader
        return False
    statements = [program.statement(call), *(it for it in reversed(draw.stack) if not hasattr(it, "body"))]
    verdicts = (_by_names(statement, name, program) for statement in dict.fromkeys(statements))
    return next((verdict for verdict in verdicts if verdict is not None), None)


def makes_data(draw: Event, program: Program, *, protected: bool) -> bool:
    """`protected` is whether the draw is in a file that is neither editable nor started by the command."""
    if (verdict := named_as_data(draw, program)) is not None:
        return verdict
    call, path = draw.call, program.path(draw.call)
    loops = [it for it in (*draw.stack, *program.around(call)) if isinstance(it, ast.For | ast.While)]
    if protected and not _TRAINS(stem := PurePosixPath(path).stem) and not _is_noise(draw, program):
        return data(stem) or all(program.path(loop) == path for loop in loops)
    return bare_name(call.func) in _ORDERS and not loops


def owners(node: ast.AST, program: Program) -> list[str]:
    """The functions and classes around a node, innermost first."""
    names = (it.name for it in program.around(node) if isinstance(it, (*FUNCTIONS, ast.ClassDef)))
    return [name for name in names if name != "__init__"]


def _is_noise(draw: Event, program: Program) -> bool:
    """One number, that a function hands straight back to a caller in another file."""
    call, between = draw.call, list(program.around(draw.call))
    statement = program.statement(call)
    single = all(isinstance(it, ast.BinOp) for it in between[: between.index(statement)])
    called = any(program.path(it) != program.path(call) for it in draw.stack[-2:])
    return (
        called
        and single
        and isinstance(statement, ast.Return)
        and bare_name(call.func) not in _ORDERS
        and (draw.stream == "random" or bare_name(call.func) == "gauss")
    )


def is_plainly_data(draw: Event, program: Program) -> bool:
    """Sure enough to overrule a seed that looks like training's: it orders the data, or adds rows to them."""
    statement = program.statement(draw.call)
    appends = (it for it in (statement, *_made_from(statement, program)) if isinstance(it, ast.Expr))
    grows = any(test(*_filled(it)) for it in appends for test in (data, data_names, _LOADS))
    return bool(named_as_data(draw, program)) and (grows or bare_name(draw.call.func) in _ORDERS)


def _by_names(statement: ast.stmt, method: str, program: Program) -> bool | None:
    filled, around = _filled(statement), owners(statement, program)
    is_sum = isinstance(getattr(statement, "value", None), ast.BinOp)
    is_part = bool({"train", "val"} & set(filled)) and not is_sum
    if (is_part or _fills_data(statement, program)) and not _TRAINS(*around[:1]):
        return True
    if _TRAINS(*filled):
        return False
    for owner in around:
        if _TRAINS(owner) and not splitting(owner):
            return False
        if splitting(owner) or data(owner) or _LOADS(owner):
            return True
        if evaluation(owner) and not result(*filled) and (filled or method in _ORDERS):
            return True
    return any(_fills_data(each, program) for each in _made_from(statement, program)) or None


def _filled(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Assign([ast.Subscript(owner)]) | ast.AnnAssign(owner) | ast.AugAssign(owner):
            return [bare_name(owner)]
        case ast.Assign(targets):
            return [name for target in targets for name in assigned_names(target)]
        case ast.Expr(ast.Call(ast.Attribute(owner, "append" | "extend"))):
            return [bare_name(owner)]
        case ast.Expr(ast.Call(function, [shuffled, *_])) if bare_name(function) == "shuffle":
            return [bare_name(shuffled)]
    return []


def _is_data(names: list[str]) -> bool:
    """`val` on its own is as often a score, so it counts only beside `train`."""
    plain = [name for name in names if not (result(name) or _COMPUTED(name))]
    pair = {"train", "val"} <= set(map(words, names))
    return pair or any(test(*plain) for test in (evaluation, splitting, data, data_names, held_out, _LOADS))


def _fills_data(statement: ast.stmt, program: Program) -> bool:
    """In a loop, `x` and `y` are a batch."""
    in_loop = any(isinstance(it, ast.For | ast.While) for it in program.around(statement))
    passing = ("x", "y") if in_loop and not isinstance(statement, ast.Expr) else ()
    return _is_data([name for name in _filled(statement) if name.lower() not in passing])


def _made_from(statement: ast.stmt, program: Program) -> list[ast.stmt]:
    """The later statements of its function that use what it fills, directly or through a few more names."""
    scope, names, made = program.scope(statement), set(_filled(statement)), []
    later = [it for it in ast.walk(scope) if isinstance(it, ast.stmt) and it.lineno > statement.lineno] if names else []
    later = [it for it in later if _filled(it) and program.scope(it) is scope]
    for _ in range(_HOPS):
        made = [it for it in later if names & {node.id for node in ast.walk(it) if isinstance(node, ast.Name)}]
        names |= {name for it in made for name in _filled(it) if not (result(name) or _TRAINS(name))}
    return made
