"""Breeds terms from earlier ones, and keeps the few whose weighted sum fits the measurements best."""

import task  # isort: split

import random
from typing import NamedTuple

import numpy as np

GENERATIONS = 4
POPULATION_SIZE = 20  # new terms in a generation
MAX_TERMS = 2  # in the formula
MAX_TERM_SIZE = 6  # symbols in a term
FUNCTION_PROB = 0.3  # that a new term is a function of one parent, and not a pairing of two
SIZE_PENALTY = 0.01  # the share of its usefulness that a term loses for each symbol

FUNCTIONS = {"sin": np.sin, "cos": np.cos, "exp": np.exp, "log": np.log, "sqrt": np.sqrt}
OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


class Term(NamedTuple):
    text: str
    size: int
    values: np.ndarray


def breed(parents):
    first, second = rng.choice(parents), rng.choice(parents)
    if rng.random() < FUNCTION_PROB:
        name = rng.choice(list(FUNCTIONS))
        return Term(f"{name}({first.text})", first.size + 1, FUNCTIONS[name](first.values))
    sign = rng.choice(list(OPERATORS))
    values = OPERATORS[sign](first.values, second.values)
    return Term(f"({first.text}{sign}{second.text})", first.size + second.size + 1, values)


def select(terms):
    """One at a time, the term that explains most of what the earlier ones leave."""
    rest = np.array([term.values for term in terms])
    rest -= rest.mean(1)[:, None]
    discount = np.array([(1 - SIZE_PENALTY) ** term.size for term in terms])
    chosen = []
    for _ in range(min(MAX_TERMS, len(terms))):
        lengths = (rest**2).sum(1) + 1e-6
        best = np.argmax((rest @ y) ** 2 / lengths * discount)
        chosen.append(terms[best])
        rest -= np.outer(rest @ rest[best] / lengths[best], rest[best])
    return chosen


def fit(terms):
    columns = np.column_stack([np.ones_like(y), *(term.values for term in terms)])
    weights = np.linalg.lstsq(columns, y, rcond=None)[0]
    return weights, np.std(columns @ weights - y) / y.std()


np.seterr(all="ignore")
rng = random.Random(task.SEED)
x, y = task.measurements()
variables = [Term(f"x{index}", 1, values) for index, values in enumerate(x)]
terms, young = select(variables), []

for generation in range(1, task.affordable_generations(GENERATIONS, POPULATION_SIZE) + 1):
    parents = variables + terms + young[: len(variables)]
    young = [breed(parents) for _ in range(POPULATION_SIZE)]
    young = [term for term in young if term.size <= MAX_TERM_SIZE and np.abs(term.values).max() < 1e3]
    terms = min(terms, select(variables + terms + young), key=lambda terms: fit(terms)[1])
    print(f"step {generation} | train_loss: {fit(terms)[1]:.4f}")

constant, *weights = fit(terms)[0]
task.save_formula(f"{constant:.9g}" + "".join(f"{w:+.9g}*{term.text}" for w, term in zip(weights, terms, strict=True)))
