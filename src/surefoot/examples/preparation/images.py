"""Split Fashion-MNIST or CIFAR-10: a tenth of the training images validate, and the published test set is the test."""

import gzip
import sys
import tarfile
import zlib
from pathlib import PurePosixPath

import numpy as np
from classes import Part, accuracy, class_shares, logistic_regression, save_parts
from splits import state

CIFAR_BATCHES = [*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin"]


def read_idx(path: str, dimensions: int) -> np.ndarray:
    with gzip.open(path) as file:
        data = file.read()
    if data[:4] != bytes([0, 0, 8, dimensions]):
        raise ValueError(f"{path} is not an IDX file of {'labels' if dimensions == 1 else 'images'}")
    return np.frombuffer(data, np.uint8, offset=4 + 4 * dimensions).reshape(np.frombuffer(data, ">u4", dimensions, 4))


def read_fashion(*paths: str) -> list[Part]:
    return [Part(read_idx(x, 3)[..., None], read_idx(y, 1)) for x, y in (paths[:2], paths[2:])]


def read_cifar(path: str) -> list[Part]:
    """A record is a label, then a red, a green and a blue plane of 32 by 32."""
    with tarfile.open(path) as archive:
        batches = {PurePosixPath(file.name).name: archive.extractfile(file).read() for file in archive if file.isfile()}
    if missing := [name for name in CIFAR_BATCHES if name not in batches]:
        raise ValueError(f"it holds no {missing[0]}, so it is not the binary version of CIFAR-10")
    records = [np.frombuffer(batches[name], np.uint8).reshape(-1, 3073) for name in CIFAR_BATCHES]
    parts = np.vstack(records[:-1]), records[-1]
    return [Part(part[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), part[:, 0]) for part in parts]


def shuffled(part: Part) -> Part:
    if len(part.x) != len(part.y):
        sys.exit(f"there are {len(part.x)} images and {len(part.y)} labels")
    order = np.random.default_rng(0).permutation(len(part.y))
    return Part(np.ascontiguousarray(part.x[order]), part.y[order])


try:
    both, test = map(shuffled, {"idx": read_fashion, "cifar": read_cifar}[sys.argv[1]](*sys.argv[2:]))
except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error) as error:
    sys.exit(str(error).splitlines()[0].rstrip(":"))
val, train = map(Part, *(np.split(array, [len(array) // 10]) for array in both))

save_parts(train, val, test)
guesses = class_shares(train, len(test.y)), logistic_regression(train, 0, 2000)(test.x)
state(*(accuracy(guess, test.y) for guess in guesses), metric="val_accuracy", direction="max")
