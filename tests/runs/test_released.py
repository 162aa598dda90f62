"""Models that a release stored predict the same in every later version."""

import pytest
from stored_runs import STORED


@pytest.mark.parametrize("name", ["bits", "table", "letters"])
@pytest.mark.parametrize(
    ("rows", "labels"), [("new", "predicted.txt"), ("data", "predicted_training.txt")]
)
def test_a_model_of_0_2_0_predicts_as_it_did(cli, name, rows, labels):
    folder = STORED / "0.2.0" / name
    (data,) = folder.glob(f"{rows}.*")
    header = [] if name == "bits" else ["--header"]
    predicted = cli("predict", folder / "weights.txt", "--data", data, *header)
    assert predicted == (folder / labels).read_text(encoding="utf-8")
