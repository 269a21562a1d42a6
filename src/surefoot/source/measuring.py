"""Finds the lines with which a script measures itself: its metric, and its training clock."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

from surefoot.source.statements import FUNCTIONS, bound_names, parse_python

TRAINING_CLOCK = "training_seconds"
_OUTPUT = r"\b(f?print\w*|write|log|info|echo|cout|puts)\b"
# The search goes on only through names like these. Anything else may be the model, which has to stay editable.
_MEASURES = re.compile(
    r"(?:^|_)(?:val|valid\w*|test|eval\w*|estimate|scores?|metrics?|acc|accuracy|correct|hits|total|count|best"
    r"|err|errors?|r?mse|mae|bpb|ppl|perplexity|auc|f1)(?:_|$)"
)
_TIMER = re.compile(r"(?:^|\.)(?:time|perf_counter|monotonic|process_time)(?:_ns)?$")
_WRAPPERS = {"float", "round", "int", "str", "abs", "np", "numpy", "torch", "math"}


def suggest_protection(files: Mapping[str, str], metric: str) -> list[str]:
    """Patterns for the lines that compute, assign and print the metric, and that keep the training clock.

    They also match a second print and any other assignment. There are none if no file prints the metric.
    """
    trees = {path: parse_python(path, text) for path, text in files.items()}
    code = ast.Module([node for tree in trees.values() if tree for node in tree.body], [])
    others = [files[path] for path, tree in trees.items() if tree is None]
    values = list(_printed(code, metric))
    prints = re.compile(_printing(_escaped(metric)))
    foreign = [line for text in others for line in text.splitlines() if prints.search(line)]
    if not values and not foreign:
        return []
    clock_values, stops = list(_printed(code, TRAINING_CLOCK)), _stops(code)
    computing = _computing(code, values, metric)
    timing = _timing(code, [*clock_values, *stops])
    variables = {name for line in foreign for name in _foreign_variables(line)}
    labels = f"({_escaped(metric)}|{TRAINING_CLOCK})" if clock_values else _escaped(metric)
    patterns = [
        _printing(labels),
        _labelling(labels),
        *([_binding(computing | _modules(code, computing) | {"print"})] if values else []),
        *([_binding(timing | _modules(code, timing))] if timing else []),
        *(_escaped(ast.unparse(stop)) for stop in stops),
        *([rf"\b({'|'.join(sorted(variables))})\s*[-+*/]?=[^=]"] if variables else []),
    ]
    return list(dict.fromkeys(patterns))


def _escaped(text: str) -> str:
    return re.escape(text).replace("\\ ", " ")


def _printing(labels: str) -> str:
    return rf"(?i){_OUTPUT}.*(\b|\\[nrt]){labels}(?!\w)"


def _labelling(labels: str) -> str:
    """A string or a key that labels a value with one of the names, and may be printed later."""
    return rf"""(?i)[\x22\x27](.*(\W|\\[nrt]))?{labels}\W{{0,3}}[:=]"""


def _binding(names: set[str]) -> str:
    return rf"^\s*({'|'.join(sorted(names))}) [-+*/]?="


def _printed(code: ast.Module, name: str) -> Iterator[ast.expr]:
    """The expressions that the code labels with the name."""
    label = re.compile(rf"(?i)(?<!\w){re.escape(name)}\W*$")
    template = re.compile(rf"(?i)(?<!\w){re.escape(name)}\W*[:=]\s*[%{{]")
    for node in ast.walk(code):
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Constant(str(text)), attr="format")) if template.search(text):
                yield from [*node.args, *(keyword.value for keyword in node.keywords)]
            case ast.BinOp(left=ast.Constant(str(text))) if template.search(text) or label.search(text):
                yield node.right
            case ast.Call(func=func) if re.search(f"{_OUTPUT}|scalar", ast.unparse(func)):
                yield from (value for key, value in pairwise(node.args) if _says(key, label))
                yield from (value for value in node.args[1:] if _says(node.args[0], template))
            case ast.JoinedStr(values=parts):
                yield from (value for key, value in pairwise(parts) if _says(key, label))
            case ast.Dict(keys=keys, values=values):
                yield from (value for key, value in zip(keys, values, strict=True) if _says(key, label))
            case ast.Assign(targets=[ast.Subscript(slice=key)]) if _says(key, label):
                yield node.value


def _says(node: ast.expr | None, pattern: re.Pattern[str]) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and bool(pattern.search(node.value))


def _computing(code: ast.Module, values: list[ast.expr], metric: str) -> set[str]:
    """The variable that is printed, and the measurements and evaluating functions that it comes from."""
    sources = _sources(code)

    def computed(name: str) -> bool:
        return any(not isinstance(source, ast.expr) or _names(source) for source in sources.get(name, []))

    def measures(name: str) -> bool:
        return computed(name) and (name == metric or bool(_MEASURES.search(name.lower())))

    functions = {node.name for node in ast.walk(code) if isinstance(node, FUNCTIONS)}
    printed = [_names(value) - _WRAPPERS for value in values]
    alone = {name for names in printed if len(names) == 1 for name in names - functions if computed(name)}
    return _upstream(sources, alone | set(filter(measures, {metric}.union(*printed))), measures)


def _timing(code: ast.Module, uses: list[ast.expr]) -> set[str]:
    """The readings of the clock behind these expressions, and the budgets that they are compared with."""
    clocks = _clocks(code)
    return _upstream(_sources(code), {name for use in uses for name in _names(use)} - _WRAPPERS, clocks.__contains__)


def _clocks(code: ast.Module) -> set[str]:
    """Variables that hold a time, or sums and differences of times."""
    sources, clocks = _sources(code), set[str]()
    while more := {name for name in sources.keys() - clocks if any(_is_time(s, clocks) for s in sources[name])}:
        clocks |= more
    return clocks


def _is_time(node: ast.AST, clocks: set[str]) -> bool:
    match node:
        case ast.Call(func=func):
            return bool(_TIMER.search(ast.unparse(func)))
        case ast.BinOp(left=left, op=ast.Add() | ast.Sub(), right=right):
            return _is_time(left, clocks) or _is_time(right, clocks)
    return isinstance(node, ast.Name) and node.id in clocks


def _stops(code: ast.Module) -> list[ast.Compare]:
    """The comparisons with the clock that end a loop."""
    clocks = _clocks(code)
    tests = [
        node.test
        for node in ast.walk(code)
        if isinstance(node, ast.While)
        or (isinstance(node, ast.If) and any(isinstance(child, ast.Break | ast.Return) for child in node.body))
    ]
    comparisons = [node for test in tests for node in ast.walk(test) if isinstance(node, ast.Compare)]
    return [node for node in comparisons if any(_is_time(side, clocks) for side in [node.left, *node.comparators])]


def _sources(code: ast.Module) -> dict[str, list[ast.AST]]:
    """For each name, the expressions assigned to it, or the statement that defines or imports it."""
    sources: dict[str, list[ast.AST]] = {}
    for node in ast.walk(code):
        match node:
            case ast.Assign(value=value) | ast.AugAssign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                for name in bound_names(node):
                    sources.setdefault(name, []).append(value)
            case ast.FunctionDef(name=name):
                sources.setdefault(name, []).append(node)
            case ast.ImportFrom():
                for name in bound_names(node):
                    sources.setdefault(name, []).append(node)
    return sources


def _upstream(sources: dict[str, list[ast.AST]], start: set[str], follow: Callable[[str], bool]) -> set[str]:
    found = set(start)
    while True:
        feeding = [source for name in found for source in sources.get(name, []) if isinstance(source, ast.expr)]
        if not (more := {name for source in feeding for name in _names(source) if follow(name)} - found):
            return found
        found |= more


def _modules(code: ast.Module, names: set[str]) -> set[str]:
    """A pattern for the attributes of each module that one of the names is imported from, so none is patched."""
    imports = [node for node in ast.walk(code) if isinstance(node, ast.ImportFrom) and node.module]
    return {rf"{re.escape(str(node.module))}\.\w+" for node in imports if names.intersection(bound_names(node))}


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _foreign_variables(line: str) -> list[str]:
    """In a language that is not parsed here: the variable that ends a print, or that a string interpolates."""
    return re.findall(r"""["'][^"']*?(?:,|<<)\s*([A-Za-z_]\w*)\s*(?:\)|;|<<)[^"']*$""", line) or re.findall(
        r"\$\{?([A-Za-z_]\w*)", line
    )
