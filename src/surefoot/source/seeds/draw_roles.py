"""Decides whether a draw of random numbers makes or splits the data, or belongs to training.

Where nothing says which, a draw that could be the data's counts as the data's: varying it would change the task.
"""

import ast
from functools import lru_cache
from pathlib import PurePosixPath

from surefoot.source.program import Program
from surefoot.source.seeds.draws import SPLITTERS, Event
from surefoot.source.syntax import FUNCTIONS, assigned_names, bare_name
from surefoot.source.vocabulary import Phrases, data, data_names, evaluation, held_out, result, splitting, words

_TRAINS = Phrases(
    r"""^train$, ^train (?:model|step|epoch|loop|one \w+|and \w+), trainer, fit, model\w*, net(?:work)?, init,
    initial\w*, weights?, params?, optim\w*, \w*batch(?:es)?, aug\w*, drop\w*, collate\w*, getitem, forward,
    transforms?, sgd, step"""
)
_ROUNDS = Phrases(r"n?epochs?, ep, steps?, iters?, iterations?, it, episodes?, generations?, updates?")
_LOADS = Phrases(r"load, rows, examples, features, labels, targets, points, [xy] ?[stv], train (?:[xy]|set|idx)")
_COMPUTED = Phrases(
    r"""pred\w*, logits, out\w*, probs?, resid\w*, \w*batch\w*, ^val$, losses, scores, errs?, errors, r?mse, mae, ppl,
    auc, f1, hist\w*, curves?, best, metrics, results?, time"""
)
_ORDERS = ("permutation", "permuted", "randperm", "shuffle", "choice", "choices", "sample", "resample")
_SINGLE = ("random", "gauss", "normalvariate", "uniform", "normal", "randn", "rand", "standard_normal", "expovariate")
_REPEATS = (ast.For, ast.While, ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.SetComp)
_IMPORTS = (ast.Import, ast.ImportFrom)
_HOPS = 3


def named_as_data(draw: Event, program: Program) -> bool | None:
    """What the nearest telling name says: the call's, a variable's, or a function's. None if there is none."""
    call, name = draw.call, bare_name(draw.call.func)
    if SPLITTERS(name) or splitting(name) or (name == "sample" and draw.seed is not None):
        return True
    generator = bare_name(call.func.value) if isinstance(call.func, ast.Attribute) else ""
    if not isinstance(draw.stream, str) and draw.stream is not call and _is_data([generator]):
        return True
    if name[:1].isupper() or name.endswith("_") or name.startswith("dropout"):  # a layer, a model or a loader
        return False
    own = program.statement(call)
    if _in_training_loop(own, program) and not evaluation(*(it for it in _filled(own) if not result(it))):
        return False
    statements = [own, *(it for it in reversed(draw.stack) if not hasattr(it, "body"))]
    verdicts = (_by_names(it, program, single=_is_single(draw, it, program)) for it in dict.fromkeys(statements))
    return next((verdict for verdict in verdicts if verdict is not None), None)


def makes_data(draw: Event, program: Program, *, protected: bool) -> bool:
    """`protected` is whether the draw is in a file that is neither editable nor started by the command."""
    if (verdict := named_as_data(draw, program)) is not None:
        return verdict
    path = program.path(draw.call)
    loops = [it for it in (*draw.stack, *program.around(draw.call)) if isinstance(it, ast.For | ast.While)]
    if protected and not _TRAINS(stem := PurePosixPath(path).stem) and not _is_noise(draw, program):
        return data(stem) or all(program.path(loop) == path for loop in loops)
    return _selects(draw, program) and not loops


def owners(node: ast.AST, program: Program) -> list[str]:
    """The functions and classes around a node, innermost first."""
    names = (it.name for it in program.around(node) if isinstance(it, (*FUNCTIONS, ast.ClassDef)))
    return [name for name in names if name != "__init__"]


def _selects(draw: Event, program: Program) -> bool:
    """By an order, or by a comparison such as `rand(n) < 0.8`."""
    return bare_name(draw.call.func) in _ORDERS or isinstance(program.parents[draw.call], ast.Compare)


def _in_training_loop(statement: ast.stmt, program: Program) -> bool:
    heads = [part for it in program.around(statement) if isinstance(it, ast.For) for part in (it.target, it.iter)]
    return _ROUNDS(*(bare_name(node) for head in heads for node in ast.walk(head) if isinstance(node, ast.expr)))


def _is_single(draw: Event, statement: ast.stmt, program: Program) -> bool:
    """Whether the statement gets just one random number, which cannot be a data set."""
    call, name = draw.call, bare_name(draw.call.func)
    sized = call.keywords or len(call.args) > (0 if "rand" in name or name == "standard_normal" else 2)
    inner = draw.stack[draw.stack.index(statement) :] if statement in draw.stack else ()
    around = list(program.around(call))
    nodes = [*around[: around.index(program.statement(call))], *(node for it in inner for node in ast.walk(it))]
    repeated = any(isinstance(node, _REPEATS) for node in nodes)
    return name in _SINGLE and not (sized or repeated or _selects(draw, program))


def _is_noise(draw: Event, program: Program) -> bool:
    """Single numbers that a function adds up, or hands straight back to a caller in another file."""
    statement, path = program.statement(draw.call), program.path(draw.call)
    imported = isinstance(next((it for it in reversed(draw.stack) if program.path(it) != path), None), _IMPORTS)
    callers = [it for it in draw.stack if not hasattr(it, "body")]
    collected = any(not _is_single(draw, it, program) for it in callers if isinstance(statement, ast.Return))
    kind = isinstance(statement, ast.Return | ast.AugAssign)
    return kind and _is_single(draw, statement, program) and not (imported or collected)


def _by_names(statement: ast.stmt, program: Program, *, single: bool) -> bool | None:
    """By what the statement fills, the function and class that it is in, and what is made from it."""
    filled, around = _filled(statement), owners(statement, program)
    is_number = single and isinstance(statement, ast.Assign)
    is_part = bool({"train", "val"} & set(filled)) and not is_number
    if (is_part or _fills_data(statement, program, is_number)) and not _TRAINS(*around[:1]):
        return True
    if _TRAINS(*filled):
        return False
    for owner in around:
        if _TRAINS(owner) and not splitting(owner):
            return False
        if splitting(owner) or data(owner) or _LOADS(owner) or (evaluation(owner) and not (single or result(*filled))):
            return True
    return any(_fills_data(each, program) for each in _made_from(statement, program)) or None


def _filled(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Assign([ast.Subscript(owner)]) | ast.AnnAssign(owner) | ast.AugAssign(owner):
            return [bare_name(owner)]
        case ast.Assign(targets):
            return [name for target in targets for name in assigned_names(target)]
        case ast.Expr(ast.Call(ast.Attribute(owner, "append" | "extend" | "add"))):
            return [bare_name(it) for it in ((owner.body, owner.orelse) if isinstance(owner, ast.IfExp) else (owner,))]
        case ast.Expr(ast.Call(function, [shuffled, *_])) if bare_name(function) == "shuffle":
            return [bare_name(shuffled)]
        case ast.If(_, body, otherwise):
            return [name for each in (*body, *otherwise) if isinstance(each, ast.Expr) for name in _filled(each)]
    return []


def _is_data(names: list[str]) -> bool:
    """`val` on its own is as often a score, so it counts only beside `train`."""
    plain = [name for name in names if not (result(name) or _COMPUTED(name))]
    pair = {"train", "val"} <= set(map(words, names))
    return pair or any(test(*plain) for test in (evaluation, splitting, data, data_names, held_out, _LOADS))


def _fills_data(statement: ast.stmt, program: Program, is_number: bool = False) -> bool:
    """In a loop, `x` and `y` are a batch."""
    in_loop = any(isinstance(it, ast.For | ast.While) for it in program.around(statement))
    passing = ("x", "y") if is_number or (in_loop and not isinstance(statement, ast.Expr)) else ()
    return _is_data([name for name in _filled(statement) if name.lower() not in passing])


def _made_from(statement: ast.stmt, program: Program) -> list[ast.stmt]:
    """The later statements of its function that use what it fills, directly or through a few more names."""
    scope, names, made = program.scope(statement), set(_filled(statement)), []
    later = [(it, used) for it, used in _fillers(scope, program) if it.lineno > statement.lineno]
    for _ in range(_HOPS):
        made = [it for it, used in later if names & used]
        names |= {name for it in made for name in _filled(it) if not (result(name) or _TRAINS(name))}
    return made


@lru_cache(maxsize=4)
def _fillers(scope: ast.AST, program: Program) -> list[tuple[ast.stmt, set[str]]]:
    """Each statement of a function that fills something, with the names in it."""
    own = (it for it in ast.walk(scope) if isinstance(it, ast.stmt) and _filled(it) and program.scope(it) is scope)
    return [(it, {node.id for node in ast.walk(it) if isinstance(node, ast.Name)}) for it in own]
