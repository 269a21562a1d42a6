"""A classifier with one hidden layer, which reads each example as a flat row of numbers."""

import task  # isort: split

import numpy as np

HIDDEN_DIM = 16
INIT_SCALE = 0.3  # spread of the first weights, relative to 1 / sqrt(inputs)
STEPS = 100
BATCH_SIZE = 32
LEARNING_RATE = 0.001
WEIGHT_DECAY = 0.01

rng = np.random.default_rng(task.SEED)
examples, labels = task.training_set()
classes = int(labels.max()) + 1
centre = examples[:1000].mean(0, dtype=np.float32).ravel()


def normal(rows, columns):
    return (rng.standard_normal((rows, columns)) * INIT_SCALE * rows**-0.5).astype(np.float32)


model = {
    "w1": normal(examples[0].size, HIDDEN_DIM),
    "b1": np.zeros(HIDDEN_DIM, np.float32),
    "w2": normal(HIDDEN_DIM, classes),
    "b2": np.zeros(classes, np.float32),
}


def features(x):
    rows = x.reshape(len(x), -1)
    return (rows - centre) * np.float32(1 / 255) if x.dtype == np.uint8 else rows


def forward(x):
    hidden = np.maximum(x @ model["w1"] + model["b1"], 0)
    logits = hidden @ model["w2"] + model["b2"]
    odds = np.exp(logits - logits.max(1)[:, None])
    return hidden, odds / odds.sum(1)[:, None]


def loss_and_gradients(x, y):
    hidden, probabilities = forward(x)
    answers = np.arange(len(y)), y
    loss = -np.log(probabilities[answers] + 1e-12).mean()
    probabilities[answers] -= 1
    d_logits = probabilities / len(y)
    d_hidden = (d_logits @ model["w2"].T) * (hidden > 0)
    return loss, {"w1": x.T @ d_hidden, "b1": d_hidden.sum(0), "w2": hidden.T @ d_logits, "b2": d_logits.sum(0)}


def adamw(gradients, step, rate):
    for name, gradient in gradients.items():
        mean[name] += 0.1 * (gradient - mean[name])
        square[name] += 0.01 * (gradient**2 - square[name])
        direction = mean[name] / (1 - 0.9**step) / (np.sqrt(square[name] / (1 - 0.99**step)) + 1e-8)
        model[name] -= rate * (direction + WEIGHT_DECAY * model[name])


steps = task.affordable_steps(STEPS, BATCH_SIZE, sum(weights.size for weights in model.values()))
mean = {name: np.zeros_like(weights) for name, weights in model.items()}
square = {name: np.zeros_like(weights) for name, weights in model.items()}
losses = []

for step in range(1, steps + 1):
    batch = rng.integers(0, len(labels), BATCH_SIZE)
    loss, gradients = loss_and_gradients(features(examples[batch]), labels[batch])
    adamw(gradients, step, LEARNING_RATE * min(1, 3 * (1 - step / steps)))  # falls to zero over the last third
    losses.append(loss)
    if step % max(1, steps // 20) == 0:
        print(f"step {step} | train_loss: {np.mean(losses):.4f}")
        losses.clear()

for split in task.SPLITS:
    task.save_predictions(split, forward(features(task.examples(split)))[1])
