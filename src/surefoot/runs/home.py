"""What a job may not change in the home folder, and the caches that it may."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

_MADE = (".cache", ".keras", ".triton", ".nv", ".config/matplotlib")
_IF_PRESENT = (
    ".torch",
    ".torchinductor",
    ".tilelang",
    ".deepspeed",
    ".ccache",
    ".npm",
    ".cargo/registry",
    ".cargo/git",
)
# A variable moves each of these. One that the user lacks goes to Surefoot's cache, so the home folder gains no clutter.
_MOVABLE = {
    "CUPY_CACHE_DIR": ".cupy/kernel_cache",
    "NLTK_DATA": "nltk_data",
    "SCIKIT_LEARN_DATA": "scikit_learn_data",
    "SEABORN_DATA": "seaborn-data",
    "TFDS_DATA_DIR": "tensorflow_datasets",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "WANDB_CONFIG_DIR": ".config/wandb",
    "WANDB_DATA_DIR": ".local/share/wandb",
    "YOLO_CONFIG_DIR": ".config/Ultralytics",
}
_MOVED = {".config/": "XDG_CONFIG_HOME", ".local/share/": "XDG_DATA_HOME", ".docker/": "DOCKER_CONFIG"}
_NAMES_A_CACHE = re.compile(
    r"\w*CACHE(_?DIR|_HOME|_PATH)?|(HF|TORCH|KERAS|TRITON)_HOME|TORCH_EXTENSIONS_DIR|(TMP|MPLCONFIG)DIR"
)
# Under Landlock nothing can be added beside the token, so these must be there first.
_BESIDE_THE_TOKEN = ("hub", "xet", "datasets", "modules", "assets", "metrics", "evaluate")


def own_cache() -> Path:
    """Surefoot's, which holds the workspaces of every study."""
    return user_cache_path("surefoot").resolve()


def is_shared(folder: Path) -> bool:
    """Whether to make this folder read-only would take the temporary folders from a job."""
    temporary = (Path(name).resolve() for name in ("/tmp", "/var/tmp", "/dev/shm"))
    return folder == Path(tempfile.gettempdir()).resolve() or any(each.is_relative_to(folder) for each in temporary)


def home_paths() -> list[Path]:
    """The home folder, and the settings that it links to, such as a `.bashrc` that is kept on another disk."""
    home = Path.home()
    paths = (Path(os.path.realpath(path)) for path in (home, *filter(Path.is_symlink, home.glob(".*"))))
    return [path for path in paths if not is_shared(path) and os.access(path, os.F_OK) and not path.is_char_device()]


def in_home(name: str) -> Path:
    """A path in the home folder, or where a variable has moved it."""
    for folder, variable in _MOVED.items():
        if name.startswith(folder) and os.environ.get(variable):
            return Path(os.environ[variable], name.removeprefix(folder))
    return Path.home() / name


def hugging_face_home(env: Mapping[str, str]) -> Path:
    cache = Path(env.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(env.get("HF_HOME") or cache / "huggingface").expanduser()


class Caches:
    """`folders` exist once this is made, since only what exists can be opened to a job. `env` leads programs there.

    No cache is made in or taken from `guarded` paths.
    """

    def __init__(self, env: Mapping[str, str], guarded: list[Path]) -> None:
        home, spare = Path.home(), own_cache() / "downloads"
        lacking = [
            name for name, usual in _MOVABLE.items() if not env.get(name) and not os.access(in_home(usual), os.F_OK)
        ]
        self.env = {name: str(spare / name.lower()) for name in lacking}
        # Keras would otherwise see a read-only home folder, and download everything again to /tmp.
        self.env["KERAS_HOME"] = env.get("KERAS_HOME") or str(home / ".keras")
        # A project may be the home folder itself.
        self._guarded = [path for path in guarded if not home.resolve().is_relative_to(path)]
        needed = self._usable([*map(in_home, _MADE), *_named(env), *_beside_the_token(env)])
        for folder in (*needed, *(spare / name.lower() for name in lacking)):
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
        present = self._usable([in_home(name) for name in (*_IF_PRESENT, *_MOVABLE.values())])
        self.folders = [*needed, *present, spare]

    def _usable(self, folders: list[Path]) -> list[Path]:
        real, home = (Path(os.path.realpath(folder)) for folder in folders), Path.home().resolve()
        return [
            folder
            for folder in real
            if not home.is_relative_to(folder) and not any(map(folder.is_relative_to, self._guarded))
        ]


def _named(env: Mapping[str, str]) -> Iterator[Path]:
    for name, value in env.items():
        if (name in _MOVABLE or _NAMES_A_CACHE.fullmatch(name)) and value.startswith(("/", "~/")) and ":" not in value:
            yield Path(value).expanduser()


def _beside_the_token(env: Mapping[str, str]) -> list[Path]:
    folder = hugging_face_home(env)
    logged_in = any(os.access(folder / name, os.F_OK) for name in ("token", "stored_tokens"))
    return [folder / name for name in _BESIDE_THE_TOKEN] if logged_in else []
