"""A language model over bytes: embed the last few, pass them through one hidden layer, and predict the next."""

import task  # isort: split

import numpy as np

CONTEXT = 4  # bytes that the model looks back, up to task.MAX_CONTEXT
EMBED_DIM = 8
HIDDEN_DIM = 32
INIT_SCALE = 0.1  # spread of the first embeddings
STEPS = 200
BATCH_SIZE = 32
LEARNING_RATE = 0.001
WEIGHT_DECAY = 0.01

rng = np.random.default_rng(task.SEED)
context = min(CONTEXT, task.MAX_CONTEXT)


def normal(rows, columns, spread):
    return (rng.standard_normal((rows, columns)) * spread).astype(np.float32)


model = {
    "embed": normal(256, EMBED_DIM, INIT_SCALE),
    "w1": normal(context * EMBED_DIM, HIDDEN_DIM, (context * EMBED_DIM) ** -0.5),
    "b1": np.zeros(HIDDEN_DIM, np.float32),
    "w2": normal(HIDDEN_DIM, 256, HIDDEN_DIM**-0.5),
    "b2": np.zeros(256, np.float32),
}


def forward(x):
    embedded = model["embed"][x].reshape(len(x), -1)
    hidden = np.tanh(embedded @ model["w1"] + model["b1"])
    logits = hidden @ model["w2"] + model["b2"]
    odds = np.exp(logits - logits.max(1)[:, None])
    return embedded, hidden, odds / odds.sum(1)[:, None]


def loss_and_gradients(x, y):
    embedded, hidden, probabilities = forward(x)
    answers = np.arange(len(y)), y
    loss = -np.log2(probabilities[answers] + 1e-12).mean()
    probabilities[answers] -= 1
    d_logits = probabilities / len(y)
    d_hidden = (d_logits @ model["w2"].T) * (1 - hidden**2)
    d_embed = np.zeros(256 * EMBED_DIM, np.float32)
    cells = x.astype(int)[:, :, None] * EMBED_DIM + np.arange(EMBED_DIM)
    np.add.at(d_embed, cells.ravel(), (d_hidden @ model["w1"].T).ravel())
    return loss, {
        "embed": d_embed.reshape(256, EMBED_DIM),
        "w1": embedded.T @ d_hidden,
        "b1": d_hidden.sum(0),
        "w2": hidden.T @ d_logits,
        "b2": d_logits.sum(0),
    }


def adamw(gradients, step, rate):
    for name, gradient in gradients.items():
        mean[name] += 0.1 * (gradient - mean[name])
        square[name] += 0.01 * (gradient**2 - square[name])
        direction = mean[name] / (1 - 0.9**step) / (np.sqrt(square[name] / (1 - 0.99**step)) + 1e-8)
        model[name] -= rate * (direction + WEIGHT_DECAY * model[name])


windows = np.lib.stride_tricks.sliding_window_view(task.training_text(), context + 1)
steps = task.affordable_steps(STEPS, BATCH_SIZE, sum(weights.size for weights in model.values()))
mean = {name: np.zeros_like(weights) for name, weights in model.items()}
square = {name: np.zeros_like(weights) for name, weights in model.items()}
losses = []

for step in range(1, steps + 1):
    batch = windows[rng.integers(0, len(windows), BATCH_SIZE)]
    loss, gradients = loss_and_gradients(batch[:, :-1], batch[:, -1])
    adamw(gradients, step, LEARNING_RATE * min(1, 3 * (1 - step / steps)))  # falls to zero over the last third
    losses.append(loss)
    if step % max(1, steps // 20) == 0:
        print(f"step {step} | train_loss: {np.mean(losses):.4f}")
        losses.clear()

for split in task.SPLITS:
    task.save_predictions(split, forward(task.contexts(split)[:, -context:])[-1])
