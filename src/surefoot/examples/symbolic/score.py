"""Work out a run's formula on one split, and print its error. The formula is read as arithmetic, and never executed."""

import ast
import os
import sys
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np

MAX_LENGTH = 4000
FUNCTIONS = {"sin": np.sin, "cos": np.cos, "exp": np.exp, "log": np.log, "sqrt": np.sqrt}
OPERATORS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}

*columns, answers = np.load(f"hidden/{sys.argv[1]}.npy")
variables = {f"x{index}": column for index, column in enumerate(columns)}


def value(node):
    match node:
        case ast.Constant(int() | float() as number):
            return float(number)
        case ast.Name(name) if name in variables:
            return variables[name]
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return -value(operand) if isinstance(sign, ast.USub) else value(operand)
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            return OPERATORS[type(operator)](value(left), value(right))
        case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS:
            return FUNCTIONS[name](value(argument))
    raise ValueError(f"{ast.unparse(node)[:80]} is not allowed")


try:
    with (Path(os.environ.get("SUREFOOT_OUT", "out")) / "formula.txt").open() as file:
        formula = file.read(MAX_LENGTH + 1)
    if len(formula) > MAX_LENGTH:
        raise ValueError(f"it is longer than {MAX_LENGTH} characters")
    with np.errstate(all="ignore"):
        errors = value(ast.parse(formula.strip(), mode="eval").body) - answers
except (OSError, ValueError, SyntaxError, OverflowError, RecursionError, MemoryError) as error:
    sys.exit(f"Error: formula.txt is not a formula: {error}")

# A pole at one unseen point counts as a bad miss, so that it cannot outweigh all the others.
misses = np.fmin(np.abs(errors) / answers.std(), 5)
print(f"val_nrmse: {np.sqrt(np.mean(misses**2)):.5f}")
