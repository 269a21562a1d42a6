"""Draw noisy measurements of a physical law, with its variables unnamed and shuffled."""

import sys

import numpy as np
from splits import save, state

LAWS = [
    lambda a, b, c, d: a * np.exp(-b / 2) * np.cos(c * d),  # a damped oscillation
    lambda a, b, c, d: a * b / (c**2 + d**2),  # an inverse square
    lambda a, b, c, d: a + b + 2 * np.sqrt(a * b) * np.cos(c * d),  # two waves that interfere
    lambda a, b, c, d: a * b * np.log(c / d),  # the work of a gas at one temperature
    lambda a, b, c, d: a**2 * np.sin(2 * b) / c + d,  # where a projectile lands
]
ROWS, HELD_OUT, NOISE = 400, 1000, 0.05

number = int(sys.argv[1])
rng = np.random.default_rng(number)
x = rng.uniform(0.5, 2.5, (4, ROWS + 2 * HELD_OUT))
law = LAWS[number](*x)
y = law + rng.normal(0, NOISE * law.std(), len(law))
train, val, test = np.split(np.vstack([rng.permutation(x), y]), [ROWS, -HELD_OUT], axis=1)

save("data", train=train)
save("hidden", val=val, test=test)
answers = test[-1]
state(*(np.sqrt(np.mean((guess - answers) ** 2)) / answers.std() for guess in (train[-1].mean(), law[-HELD_OUT:])))
