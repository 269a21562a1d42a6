"""New files that would take the place of code that an agent may not edit."""

import sys
from pathlib import PurePosixPath

from surefoot.store.project.rules import Rules

_MODULES = (".py", ".pyc", ".so")
_SELF_LOADING = ("sitecustomize", "usercustomize", "conftest")
_LIBRARIES = ("numpy", "scipy", "pandas", "sklearn", "torch", "jax", "tensorflow", "transformers", "yaml", "pytest")


def shadowing(rules: Rules, path: str) -> str | None:
    """Why this new file may not exist, if it is one that Python would load in place of other code, or unasked."""
    file = PurePosixPath(path)
    if file.suffix not in (*_MODULES, ".pth"):
        return None
    module = _module(file)
    if file.suffix == ".pth" or module.name in _SELF_LOADING:
        return "which Python or pytest would load unasked"
    if path in rules.is_editable.spelt_out:
        return None
    files = rules.objects.base
    on_path = str(module.parent / "__init__.py") not in files
    if on_path and (module.name in sys.stdlib_module_names or module.name in _LIBRARIES or _installed(rules, module)):
        return f"which would shadow the module {module.name}"
    homes = {module.parent}
    if on_path:
        homes |= {PurePosixPath(rules.rooted(folder)) for folder in (".", "src")} | {PurePosixPath()}
    rivals = (f"{home / module.name}{end}" for home in sorted(homes) for end in (".py", "/__init__.py"))
    rival = next((other for other in rivals if other in files and not rules.is_editable(other)), None)
    return rival and f"which would shadow {rules.local(rival)}"


def shadows_at_run_time(rules: Rules, path: str) -> bool:
    """Python reads a `.pth` file only among its libraries, so one that a run leaves is a checkpoint."""
    file = PurePosixPath(path)
    if file.suffix not in _MODULES or "__pycache__" in file.parts:
        return False
    if shadowing(rules, path):
        return True
    # A folder of protected modules with no `__init__.py` gives way to a module of its name, and runs a new one.
    folder = f"{_module(file)}/"
    inside = (other for other in rules.objects.base if other.startswith(folder) and other.endswith(".py"))
    return f"{folder}__init__.py" not in rules.objects.base and not all(map(rules.is_editable, inside))


def _module(file: PurePosixPath) -> PurePosixPath:
    stem = file.name.split(".")[0] or file.name
    return file.parent if stem == "__init__" else file.with_name(stem)


def _installed(rules: Rules, module: PurePosixPath) -> bool:
    sites = (site for path in rules.inputs for site in (rules.repository / path).glob("lib/python*/site-packages"))
    return any((site / name).exists() for site in sites for name in (module.name, f"{module.name}.py"))
