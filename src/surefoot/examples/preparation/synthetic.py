"""Draw a table whose classes come from a small random network, among columns that mean nothing."""

import sys

import numpy as np
from classes import Part, class_shares, log_loss, save_parts, softmax
from splits import state

# Columns that matter, columns that do not, classes and training rows.
SHAPES = [(8, 8, 4, 4000), (6, 6, 3, 3000), (10, 4, 5, 5000), (5, 15, 2, 2000), (8, 12, 6, 4000)]
HELD_OUT = 2000

number = int(sys.argv[1])
useful, useless, classes, rows = SHAPES[number]
rng = np.random.default_rng(number)
x = rng.standard_normal((rows + 2 * HELD_OUT, useful + useless))
logits = np.abs(x[:, :useful] @ rng.standard_normal((useful, 6))) @ rng.standard_normal((6, classes))
logits += x[:, :useful] @ rng.standard_normal((useful, classes))
chances = softmax(3 * (logits - logits.mean(0)) / logits.std(0))
y = (chances.cumsum(1)[:, :-1] < rng.random((len(x), 1))).sum(1)
x = rng.permutation(x, axis=1).astype(np.float32)

train, val, test = map(Part, np.split(x, [rows, -HELD_OUT]), np.split(y, [rows, -HELD_OUT]))
save_parts(train, val, test)
state(log_loss(class_shares(train, HELD_OUT), test.y), log_loss(chances[-HELD_OUT:], test.y))
