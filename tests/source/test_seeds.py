"""Training seeds vary, and the seeds of the data and its evaluation never do."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.core.config.task import Task
from surefoot.source.reach import is_source
from surefoot.source.seeds.finding import find_seeds, fixed_seeds_changed, mentions_seeds, only_seeds_differ
from surefoot.source.seeds.seeding import plan_seeding


def task(**more):
    return Task(run="x", metric="m", direction="min", edit=["train.py", "conf/*"], **more)


def vary_seeds(files, task, seed):
    return plan_seeding(files, task).changed_files(seed)


def varied(files, **more):
    return [seed.varied for seed in find_seeds(files, task(**more))]


@pytest.mark.parametrize(
    "source",
    [
        "torch.manual_seed(42)",
        "torch.manual_seed(1337 + seed_offset)",
        "L.seed_everything(7, workers=True)",
        "key = jax.random.PRNGKey(0)\nkey, sub = jax.random.split(key)",
        "rng = np.random.default_rng(0)\nw = rng.normal(size=3)\nval_loss = evaluate(w)",
        "rng = random.Random(1)\nscore = 1 + rng.gauss(0, 1)",
        "rng = np.random.default_rng(1)\nscore = 1 + rng.normal()",
        "random.seed(1)\nval_loss = 1 + random.random()",
        "SEED = 1\nnp.random.seed(SEED)\nprint(SEED)",
        "LUCKY = 1\nrandom.seed(LUCKY)",
        "p.add_argument('--seed', default=1)\nset_seed(args.seed)",
        "s = cross_val_score(RandomForestClassifier(random_state=0), X, y)",
        "train_loader = DataLoader(d, generator=torch.Generator().manual_seed(1))",
        "def train(seed=1):\n  random.seed(seed)\ndef split(seed):\n  random.Random(seed)",
        "torch.manual_seed(1)\na, b = random_split(d, sizes, generator=g)",
        "torch.manual_seed(1)\na, b = train_test_split(d)",
        "rng = default_rng(1)\nfor e in range(9):\n  order = rng.permutation(n)",
    ],
)
def test_a_training_seed_is_varied(source):
    assert varied({"train.py": source}) == [True]


@pytest.mark.parametrize(
    "source",
    [
        "a, b = train_test_split(X, random_state=42)",
        "folds = StratifiedKFold(5, shuffle=True, random_state=42)",
        "a, b = random_split(d, sizes, generator=torch.Generator().manual_seed(42))",
        "g = torch.Generator().manual_seed(42)\na, b = random_split(d, sizes, generator=g)",
        "g = torch.Generator()\ng.manual_seed(42)\na, b = random_split(d, sizes, generator=g)",
        "X, y = make_classification(random_state=0)",
        "part = df.sample(frac=0.8, random_state=0)",
        "SPLIT_SEED = 3",
        "eval_rng = np.random.default_rng(5)",
        "def evaluate(m):\n  torch.manual_seed(0)",
        "class DigitsDataModule:\n  def setup(self):\n    torch.manual_seed(42)",
        "SEED = 1\ntorch.manual_seed(SEED)\na, b = train_test_split(X, random_state=SEED)",
        "p.add_argument('--seed', default=1)\nseed = args.seed\nk = KFold(random_state=seed)",
        "def load(seed):\n  return train_test_split(X, random_state=seed)\nd = load(seed=4)",
        "np.random.seed(0)\na, b = train_test_split(X)",
        "torch.manual_seed(0)\na, b = random_split(d, sizes)",
        "rng = default_rng(0)\norder = rng.permutation(n)\nval = X[order[:100]]",
        "rng = default_rng(0)\norder = rng.permutation(n)\ntr, va = order[:100], order[100:]",
        "np.random.seed(0)\nnp.random.shuffle(rows)\ntrain, test = rows[:9], rows[9:]",
        "rng = default_rng(0)\nX = rng.normal(size=(9, 9))",
    ],
)
def test_a_seed_of_the_data_or_the_evaluation_is_fixed(source):
    assert varied({"train.py": source}) == [False]


def test_a_protected_seed_varies_only_where_it_is_plainly_for_training():
    files = dict.fromkeys(["common.py", "data/load.py", "prepare.py", "src/trainer.py"], "torch.manual_seed(1)")
    assert varied(files) == [False, False, False, True]


def test_a_config_seed_is_judged_by_its_table_and_its_use():
    files = {"conf/a.yaml": "seed: 1\nsplit:\n  seed: 2\nn_seeds: 3\n"}
    assert varied(files) == [True, False]
    assert varied(files | {"train.py": "seed_everything(cfg.seed)\nKFold(random_state=cfg.split.seed)"}) == [
        True,
        False,
    ]
    assert varied(files | {"train.py": "KFold(random_state=cfg['seed'])"}) == [False, False]


def test_shell_scripts_hold_seeds_too():
    files = {"train.sh": "# --seed 9\nSEED=1\npython train.py --seed 2 --split-seed=3 --lr 4\n"}
    assert vary_seeds(files, task(), 7)["train.sh"].endswith("--seed 1000010 --split-seed=3 --lr 4\n")
    assert varied(files) == [True, True, False]


def test_the_users_patterns_decide():
    files = {"train.py": "random.seed(1)  # pinned\nk = KFold(random_state=2)"}
    assert varied(files, fixed_seeds="pinned", varied_seeds="KFold") == [False, True]


def test_a_seed_from_the_harness_needs_no_varying():
    assert varied({"train.py": "SEED = int(os.environ.get('SUREFOOT_SEED', 1))\nrandom.seed(SEED + 1)"}) == []


@given(st.integers(1, 2**40))
def test_varying_keeps_lines_and_keeps_different_seeds_different(seed):
    text = "a.seed(42)  # one\r\nb.seed(42)\r\nc.seed(43)\r\nKFold(random_state=42)\r\n"
    changed = vary_seeds({"train.py": text, "prepare.py": "random.seed(1)"}, task(), seed)
    a, b, c, fold = (found.number.value for found in find_seeds(changed or {"train.py": text}, task()))
    assert a == b != c and fold == 42 and max(a, c) < 2**31 and set(changed) <= {"train.py"}
    assert changed["train.py"].count("\r\n") == 4


def test_an_edit_of_seeds_alone_is_noticed():
    before = {"train.py": "LR = 0.1\nrandom.seed(1)\n"}
    assert only_seeds_differ(before, {"train.py": "LR = 0.1\nrandom.seed(137)\n"}, task())
    assert only_seeds_differ(before, {"train.py": "LR = 0.1\nrandom.seed(137)  # luckier\n"}, task())
    assert not only_seeds_differ(before, {"train.py": "LR = 0.2\nrandom.seed(137)\n"}, task())
    assert not only_seeds_differ(before, before, task())


@pytest.mark.parametrize(
    ("after", "noticed"),
    [
        ("\n\nrandom.seed(9)\nfolds = KFold(5, random_state=1)", False),
        ("FOLD_SEED = 1\nk = KFold(random_state=FOLD_SEED)", False),
        ("random.seed(1)\nk = KFold(random_state=2)", True),
        ("random.seed(1)\nk = KFold()", True),
        ("k = KFold(random_state=1", False),  # its run crashes, and the traceback says more
    ],
)
def test_an_edit_of_a_fixed_seed_is_noticed(after, noticed):
    before = {"train.py": "random.seed(1)\nk = KFold(random_state=1)"}
    expected = ["train.py:2: k = KFold(random_state=1)"] if noticed else []
    assert fixed_seeds_changed(before, {"train.py": after}, task()) == expected


def test_only_source_and_config_files_is_source():
    paths = ["a.py", "b/c.YML", "run.sh", "data.csv", "package-lock.json"]
    assert list(map(is_source, paths)) == [True, True, True, False, False]


def test_a_global_seed_is_fixed_by_a_split_in_another_file():
    assert varied({"train.py": "np.random.seed(0)", "load.py": "a, b = train_test_split(X)"}) == [False]


@pytest.mark.parametrize("text", ["shuffler = random.Random(0)", "bits = np.random.PCG64(1)", "SEED = 3"])
def test_a_file_with_a_seed_is_known_to_mention_one(text):
    assert find_seeds({"a.py": text}, task()) and mentions_seeds(text)
    assert not mentions_seeds("LR = 0.1")
