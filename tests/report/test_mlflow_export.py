"""A real MLflow reads an exported study back."""

from pathlib import Path

import pytest
from toy import Toy

from surefoot import Study, SurefootError
from surefoot.report.mlflow_export import export_to_mlflow

TRAIN = """
LOSS = 10.0
LEARNING_RATE = 0.01
for epoch in range(1, 6):
    print(f"epoch {epoch} train/loss: {LOSS + 5 - epoch}")
print("loss:", LOSS)
"""


def test_trials_parameters_curves_and_diffs_come_back_and_a_second_export_adds_only_what_is_new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    from mlflow import MlflowClient

    toy, uri = Toy(tmp_path, files={"train.py": TRAIN}, preset="vanilla"), f"sqlite:///{tmp_path}/m.db"
    assert "Wrote 2 trials" in export_to_mlflow(toy.run(runs=2), uri)
    study = toy.run(runs=3)
    assert "Wrote 1 trial " in export_to_mlflow(study, uri)

    client = MlflowClient(uri)
    runs = client.search_runs([client.get_experiment_by_name(f"surefoot/project/{study.name}").experiment_id])
    assert sorted(run.data.metrics["loss"] for run in runs) == [8, 9, 10]
    (run,) = (run for run in runs if run.data.tags["surefoot.trial"] == "1")
    assert (run.data.params["LOSS"], run.data.params["LEARNING_RATE"]) == ("9", "0.01")
    assert run.data.tags["surefoot.kept"] == "True"
    assert [point.value for point in client.get_metric_history(run.info.run_id, "curve/train/loss")] == [
        13,
        12,
        11,
        10,
        9,
    ]
    assert "+LOSS = 9.0" in Path(client.download_artifacts(run.info.run_id, "change.diff")).read_text()


def test_a_file_that_is_no_database_is_refused_and_stays(tmp_path):
    toy = Toy(tmp_path, files={"train.py": TRAIN})
    with pytest.raises(SurefootError, match="not a database"):
        export_to_mlflow(Study.open(toy.path), f"sqlite:///{toy.path}/train.py")
    assert (toy.path / "train.py").read_text() == TRAIN
