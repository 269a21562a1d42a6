"""A forecaster with one hidden layer, shared by all the series: the last few hours in, the next 96 out."""

import task  # isort: split

import numpy as np

LOOKBACK = 24  # hours that the model looks back, up to task.MAX_LOOKBACK
HIDDEN_DIM = 16
INIT_SCALE = 1.0  # spread of the first weights, relative to 1 / sqrt(inputs)
STEPS = 100
BATCH_SIZE = 32
LEARNING_RATE = 0.001
WEIGHT_DECAY = 0.01

rng = np.random.default_rng(task.SEED)
lookback = min(LOOKBACK, task.MAX_LOOKBACK)


def normal(rows, columns):
    return (rng.standard_normal((rows, columns)) * INIT_SCALE * rows**-0.5).astype(np.float32)


model = {
    "w1": normal(lookback, HIDDEN_DIM),
    "b1": np.zeros(HIDDEN_DIM, np.float32),
    "w2": normal(HIDDEN_DIM, task.HORIZON),
    "b2": np.zeros(task.HORIZON, np.float32),
}


def loss_and_gradients(past, future):
    hidden = np.maximum(past @ model["w1"] + model["b1"], 0)
    error = hidden @ model["w2"] + model["b2"] - future
    d_forecast = 2 * error / error.size
    d_hidden = (d_forecast @ model["w2"].T) * (hidden > 0)
    return np.mean(error**2), {
        "w1": past.T @ d_hidden,
        "b1": d_hidden.sum(0),
        "w2": hidden.T @ d_forecast,
        "b2": d_forecast.sum(0),
    }


def adamw(gradients, step, rate):
    for name, gradient in gradients.items():
        mean[name] += 0.1 * (gradient - mean[name])
        square[name] += 0.01 * (gradient**2 - square[name])
        direction = mean[name] / (1 - 0.9**step) / (np.sqrt(square[name] / (1 - 0.99**step)) + 1e-8)
        model[name] -= rate * (direction + WEIGHT_DECAY * model[name])


windows = np.lib.stride_tricks.sliding_window_view(task.training_series(), lookback + task.HORIZON, 1)
steps = task.affordable_steps(STEPS, BATCH_SIZE, sum(weights.size for weights in model.values()))
mean = {name: np.zeros_like(weights) for name, weights in model.items()}
square = {name: np.zeros_like(weights) for name, weights in model.items()}
losses = []

for step in range(1, steps + 1):
    batch = windows[rng.integers(0, windows.shape[0], BATCH_SIZE), rng.integers(0, windows.shape[1], BATCH_SIZE)]
    loss, gradients = loss_and_gradients(batch[:, :lookback], batch[:, lookback:])
    adamw(gradients, step, LEARNING_RATE * min(1, 3 * (1 - step / steps)))  # falls to zero over the last third
    losses.append(loss)
    if step % max(1, steps // 20) == 0:
        print(f"step {step} | train_loss: {np.mean(losses):.4f}")
        losses.clear()

task.save_model([(model["w1"], model["b1"]), (model["w2"], model["b2"])])
