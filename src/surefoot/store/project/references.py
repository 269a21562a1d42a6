"""Which files a task's commands lead to, by following imports and the names that code mentions.

In doubt a file counts, since the user's branch would not run without it. `source.reach` follows only what is certain.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from posixpath import basename, dirname, normpath

from wcmatch import fnmatch

from surefoot.source.syntax import UNPARSABLE, parse
from surefoot.store.paths import parents, rooted, within
from surefoot.store.project import kinds

# Files that a program reads without being told to.
_IMPLIED = {
    "make": ("Makefile", "makefile"),
    "cmake": ("CMakeLists.txt",),
    "pytest": ("conftest.py", "test_*.py"),
    "cargo": ("*.rs",),
    "go": ("*.go",),
    **dict.fromkeys(("uv", "poetry", "pip"), ("pyproject.toml", "setup.py")),
}
_CONFIGS = re.compile("conf|configs?|cfgs?")
_WORD = re.compile(r"[\w.*/+-]+")
_COMMENT = re.compile(r"(?:^|\s)(?:#(?!\s*include)|//\s).*", re.MULTILINE)


def reached(
    commands: str,
    roots: Iterable[str],
    folder: str,
    paths: Collection[str],
    read: Callable[[list[str]], Iterable[tuple[str, str]]],
) -> set[str]:
    """Those of `paths` that `roots` or `commands`, run in `folder`, lead to. `read` gives files' names and texts."""
    index, found = _Index(paths, folder), set[str]()
    new = {*roots, *index.named_by(_in_script(commands), folder)}
    while new:
        found |= new
        texts = read([path for path in sorted(new) if kinds.is_source(path) or "." not in basename(path)])
        new = {other for path, text in texts for other in index.named_by(_mentions(path, text), dirname(path))} - found
    return found


class _Index:
    """Finds a file by the end of its path, since code can put any folder on its search path."""

    def __init__(self, paths: Collection[str], folder: str) -> None:
        self._paths, self._folder = paths, folder
        self._by_name = defaultdict[str, list[str]](list)
        for path in paths:
            self._by_name[basename(path)].append(path)

    def named_by(self, names: Iterable[str], here: str) -> Iterator[str]:
        for path in (path for name in set(names) for path in self._find(name, here)):
            yield path
            if path.endswith(".py"):  # importing a module runs its packages too
                yield from filter(self._paths.__contains__, (f"{folder}/__init__.py" for folder in parents(path)))

    def _find(self, name: str, here: str) -> list[str]:
        near = [rooted(folder, name) for folder in (here, self._folder)]
        if "*" in name:
            return fnmatch.filter(self._paths, near, flags=fnmatch.CASE) if kinds.is_source(name) else []
        if _CONFIGS.fullmatch(basename(name.rstrip("/"))):  # a framework such as Hydra composes what is in it
            return [path for path in self._paths if kinds.is_settings(path) and within(path, near)]
        end = "/" + normpath(f"/{name}").lstrip("/")
        anywhere = [path for path in self._by_name.get(basename(end), ()) if f"/{path}".endswith(end)]
        if exact := [path for path in near if path in self._paths]:
            return exact
        # `import json` is not `tools/json.py` if `tools` is a package.
        tops = {path: f"/{path}".removesuffix(end).lstrip("/") for path in anywhere}
        return [path for path, top in tops.items() if not (end.endswith(".py") and self._is_package(top))]

    def _is_package(self, folder: str) -> bool:
        return f"{folder}/__init__.py" in self._paths and basename(folder) != "src"


def _mentions(path: str, text: str) -> Iterable[str]:
    if path.endswith(".ipynb"):
        return _in_lines(text.replace("\\n", "\n"))
    if not path.endswith(".py"):
        return _in_script(text)
    try:
        return list(_in_python(parse(text)))
    except UNPARSABLE:  # the user's Python may be newer than ours
        return _in_lines(text)


def _in_python(tree: ast.Module) -> Iterator[str]:
    prose = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (file for name in names for file in _module_files(name.name))
            case ast.ImportFrom(module, names, level):
                up = "../" * (level - 1)
                modules = (".".join(filter(None, (module, name.name))) for name in names if name.name != "*" or module)
                yield from (up + file for name in modules for file in _module_files(name.removesuffix(".*")))
            case ast.Call(ast.Attribute(attr="import_module") | ast.Name("import_module" | "__import__"), [name, *_]):
                yield from _module_files(pattern) if (pattern := _as_glob(name)).strip("*.") else ()
            case ast.Constant(str(text)) if node not in prose:
                yield from _in_words(text)


def _as_glob(name: ast.expr) -> str:
    """A string that code puts together, with `*` for each part that only running it would tell."""
    match name:
        case ast.Constant(str(text)):
            return re.sub(r"%s|\{\w*\}", "*", text)
        case ast.JoinedStr(parts):
            return "".join(map(_as_glob, parts))
        case ast.BinOp(left, ast.Add(), right):
            return _as_glob(left) + _as_glob(right)
        case ast.BinOp(template, ast.Mod()) | ast.Call(ast.Attribute(template, "format")):
            return _as_glob(template)
    return "*"


def _in_script(text: str) -> Iterator[str]:
    """A command line, a shell script, a config file, or code in another language."""
    text = _COMMENT.sub("", text)
    yield from _in_lines(text)
    yield from (name for word in _WORD.findall(text) for name in _IMPLIED.get(basename(word), ()))
    yield from (
        f"{stem}.{end}" for stem in re.findall(r"(?<![\w/-])([\w/-]+)\.o\b", text) for end in ("c", "cc", "cpp", "cu")
    )
    for module in re.findall(r"(?:\s-m|--module)\s+([\w.]+)", text):
        yield from (*_module_files(module), f"{module.replace('.', '/')}/__main__.py")


def _in_lines(text: str) -> Iterator[str]:
    """Without a parser: the words, and what seems to be imported."""
    yield from _in_words(text)
    for module, names in re.findall(r"(?:\bfrom +([\w.]+) +)?\bimport +\(?\s*([\w., ]+)", text):
        yield from (file for name in names.split(",") for file in _module_files(f"{module}.{name.split(' as ')[0]}"))


def _in_words(text: str) -> Iterator[str]:
    """File names, and dotted names such as a config's `models.net.Net`."""
    for word in _WORD.findall(text):
        yield word
        if re.fullmatch(r"\w+(\.\w+)+", word) and not kinds.is_source(word) and not kinds.is_data_format(word):
            yield from (file for file in _module_files(word) if "/" in file or word.split(".")[-1][0].isupper())


def _module_files(module: str) -> Iterator[str]:
    parts = [part.strip() for part in module.split(".") if part.strip()]
    for stem in ("/".join(parts[: count + 1]) for count in range(len(parts))):
        yield from (f"{stem}.py", f"{stem}.pyx", f"{stem}/__init__.py")
