"""A small project laid out like karpathy/autoresearch. Its script keeps its own clock and prints its own metric."""

PREPARE = """\
TIME_BUDGET = 0.02  # seconds
CONTEXT = 8


def evaluate_bpb(weight):
    return 1 + (weight - 3) ** 2
"""

TRAIN = '''\
"""Prints val_bpb: lower is better."""
import random
import time

from prepare import TIME_BUDGET, evaluate_bpb

RATE = 0.01
WIDTH = 2**6

random.seed(42)
weight = random.random()
spent = 0
rounds = 0


def improve(weight, rate):
    return weight - rate * (weight - 3)


while True:
    began = time.time()
    weight = improve(weight, RATE * (1 - min(spent / TIME_BUDGET, 0.5)))
    time.sleep(0.005)
    lap = time.time() - began
    if rounds > 1:
        spent += lap
    print(f"\\rround {rounds} | loss: {weight:.3f} | lap: {lap:.3f}", end="")
    rounds += 1
    if rounds > 1 and spent >= TIME_BUDGET:
        break

val_bpb = evaluate_bpb(weight)
print("\\n---")
print(f"val_bpb:          {val_bpb:.6f}")
print(f"training_seconds: {spent:.1f}")
print(f"num_steps:        {rounds}")
'''

FILES = {
    "prepare.py": PREPARE,
    "train.py": TRAIN,
    "program.md": "Loop forever: edit train.py, commit, run it, and reset if val_bpb did not fall.\n",
    "pyproject.toml": '[project]\nname = "look-alike"\nversion = "1"\n',
}
