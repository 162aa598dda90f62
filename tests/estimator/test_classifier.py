"""The classifier follows scikit-learn's rules, and does what the command line does."""

import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pickled_rows
import polars as pl
import pytest
from conftest import bit_rows, people_rows
from scipy import sparse
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from stored_runs import STORED

from bnnsolve import BNNClassifier

pytestmark = pytest.mark.filterwarnings("ignore:left out")

BITS, MAJORITY = np.array(bit_rows())[:, :-1], np.array(bit_rows())[:, -1]
REPEATED_ROWS = "a random search takes another path when rows are repeated and shuffled"


def quick(**parameters):
    return BNNClassifier(**{"rounds": 2, "random_state": 0} | parameters)


def frame(seed=0):
    header, *body = people_rows(seed=seed)
    inputs = pd.DataFrame(body, columns=header)
    return inputs, inputs.pop("plan")


def noisy_rows(count, seed):
    """Return two numbers, and a label that is 1 in a tenth of the rows and overlaps the other."""
    rng = np.random.default_rng(seed)
    y = (rng.random(count) < 0.1).astype(int)
    return rng.normal(size=(count, 2)) + y[:, None], y


@parametrize_with_checks(
    [BNNClassifier(rounds=1, n_jobs=1)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": REPEATED_ROWS
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_fitted_model_checks_the_names_of_columns_as_scikit_learn_does():
    check_dataframe_column_names_consistency("BNNClassifier", quick())


def test_the_winner_of_a_grid_search_becomes_a_header():
    search = GridSearchCV(quick(), {"per_class": [3, 9]}, cv=2).fit(*load_iris(return_X_y=True))
    assert search.best_score_ > 0.9
    assert "iris_predict" in search.best_estimator_.export(format="c-header", prefix="iris")
    pipeline = make_pipeline(StandardScaler(), quick()).fit(BITS, MAJORITY)
    assert pickle.loads(pickle.dumps(pipeline)).score(BITS, MAJORITY) == 1


def test_it_takes_a_frame_with_text_and_missing_values_and_names_what_it_drops():
    (inputs, labels), (unseen, truth) = frame(0), frame(1)
    inputs["age"] = inputs["age"].astype("Int64").mask(inputs.index == 3)
    inputs["city"] = inputs["city"].astype("category").mask(inputs.index == 4)
    with pytest.warns(UserWarning, match="name") as caught:
        model = BNNClassifier(random_state=0).fit(inputs, labels)
    assert caught[0].filename == __file__
    assert model.feature_names_in_.tolist() == ["name", "age", "height", "city"]
    assert model.score(unseen, truth) > 0.9


@pytest.mark.parametrize("engine", ["anneal", "cpsat", "maxsat"])
def test_it_gives_the_weights_that_the_command_line_gives(cli, bits, engine):
    model = quick(engine=engine, random_state=3).fit(BITS, MAJORITY)
    cli(engine, "--rounds", 2, "--seed", 3, "--data", bits)
    assert model.network_.network == BNNClassifier.load("results").network_.network
    assert model.outcome_.stages[-1].stage == engine.replace("maxsat", "rc2")


def test_arrays_frames_and_files_give_the_same_model(cli):
    inputs, labels = frame()
    labels = labels.replace("plus", "Plus")  # NumPy sorts this first, and a file does not.
    inputs.assign(plan=labels).to_csv("people.csv", index=False)
    cli("anneal --data people.csv --label plan --rounds 2")
    from_file = BNNClassifier.load("results")
    for rows in (inputs, pl.read_csv("people.csv").drop("plan"), inputs.to_numpy()):
        model = quick().fit(rows, labels)
        assert model.network_.network == from_file.network_.network
        assert np.array_equal(model.predict_proba(rows), from_file.predict_proba(rows))
    assert quick().fit(inputs, labels).export("model.h") == cli("export results --format c-header")


def test_a_sparse_matrix_gives_the_model_of_its_array():
    dense = np.maximum(BITS, 0)
    model = quick().fit(sparse.csr_array(dense), MAJORITY)
    assert np.array_equal(model.weights_, quick().fit(dense, MAJORITY).weights_)
    assert np.array_equal(model.predict(sparse.coo_matrix(dense)), MAJORITY)


def test_it_takes_images():
    digits = load_digits(n_class=3)
    model = quick(pixel_groups=20, warp=0.3, bias=False, network="binary")
    model.fit(digits.images[::2], digits.target[::2]).save("digits")
    assert model.weights_.shape[1] == 20
    assert BNNClassifier.load("digits").score(digits.images[1::2], digits.target[1::2]) > 0.9


def test_a_type_makes_numbers_a_category():
    codes = pd.DataFrame({"zip": np.arange(120) % 30})
    model = quick(types={"zip": "category"}).fit(codes, codes["zip"] % 2)
    assert [feature.type_name for feature in model.network_.encoder.features] == ["category"]


@pytest.mark.parametrize(
    "names",
    [["a", "A"], ["NA", ""], ["no", "Yes"], ["10", "9"], [7, -1], [2.0, 1.0], [True, False]],
)
def test_labels_keep_their_type_and_spelling_also_when_saved(names):
    labels = np.array(names)[MAJORITY]
    fitted = quick().fit(BITS, labels)
    fitted.save("model")
    others = np.random.default_rng(0).choice([-1, 1], (300, 9))
    for model in (fitted, BNNClassifier.load("model")):
        assert model.classes_.dtype.kind == labels.dtype.kind
        assert model.classes_.tolist() == sorted(names)
        assert np.array_equal(model.predict(BITS), labels)
        likeliest = model.classes_[model.predict_proba(others).argmax(axis=1)]
        assert np.array_equal(likeliest, model.predict(others))


def test_a_tie_has_the_same_winner_in_every_method():
    rng = np.random.default_rng(0)
    model = quick(per_class=1).fit(BITS, rng.choice(["b", "C", "a"], len(BITS)))
    scores = model.decision_function(BITS)
    assert (np.diff(np.sort(scores.round()))[:, -1] == 0).any()
    for values in (scores, model.predict_proba(BITS)):
        assert np.array_equal(model.classes_[values.argmax(axis=1)], model.predict(BITS))


def test_every_command_takes_a_saved_model(cli, people):
    inputs, labels = frame()
    model = quick().fit(inputs, labels)
    model.save("plans.bnn")
    assert cli("predict plans.bnn --data", people).split() == model.predict(inputs).tolist()
    assert cli.json("verify plans.bnn --data", people)["correct"] == round(
        120 * model.score(inputs, labels)
    )
    assert model.export("model.h") == cli("export plans.bnn --format c-header")
    assert Path("model.h").read_text("utf-8") == model.export(format="c-header")
    assert "wrote plans.png" in cli("plot plans.bnn")
    with pytest.raises(ValueError, match="the judge takes"):
        model.export("submission.py")


def test_a_loaded_model_finds_columns_by_name_or_else_by_position(cli, people):
    cli("anneal --label plan --rounds 2 --data", people)
    (run,) = Path("results").glob("*anneal")
    model, (inputs, labels) = BNNClassifier.load(run), frame()
    expected = cli("predict results --data", people).split()
    shuffled = inputs.assign(plan=labels, extra=1)[["city", "plan", "extra", "height", "age"]]
    for rows in (inputs, shuffled, pl.from_pandas(shuffled), inputs.to_numpy()):
        assert model.predict(rows).tolist() == expected
    with pytest.raises(ValueError, match="no column 'age'"):
        model.predict(inputs.drop(columns="age"))


@pytest.mark.parametrize("version", ["1", "0.2.0"])
def test_a_released_run_loads_and_predicts_the_same(version):
    folder = STORED / version / "bits"
    model, rows = BNNClassifier.load(folder), np.loadtxt(folder / "data.txt")
    printed = "predicted.txt" if version == "1" else "predicted_training.txt"
    expected = np.loadtxt(folder / printed, int)
    assert np.array_equal(model.predict(rows[:, :-1]), expected)
    assert np.array_equal(model.predict_proba(rows[:, :-1]).argmax(axis=1), expected)
    model.save("copy")
    assert BNNClassifier.load("copy").network_ == model.network_


def test_a_weight_of_zero_removes_a_row_and_equal_weights_change_nothing():
    X, y = noisy_rows(200, 0)
    X[150:], y[150:] = 100 * X[150:], 2
    weighted = quick().fit(X, y, sample_weight=3.0 * (np.arange(200) < 150))
    assert weighted.classes_.tolist() == [0, 1]
    assert weighted.network_ == quick().fit(X[:150], y[:150]).network_


def test_weights_make_a_rare_class_count():
    (X, y), (unseen, truth) = noisy_rows(600, 0), noisy_rows(2000, 1)
    plain = recall_score(truth, quick().fit(X, y).predict(unseen))
    for model in (
        quick(class_weight="balanced").fit(X, y),
        quick(class_weight={1: 9}).fit(X, y),
        quick().fit(X, y, sample_weight=1 + 8 * y),
    ):
        assert recall_score(truth, model.predict(unseen)) > plain + 0.2


def test_probabilities_beat_the_class_frequencies_on_noisy_rows():
    (X, y), (unseen, truth) = noisy_rows(600, 0), noisy_rows(2000, 1)
    frequencies = np.tile(np.bincount(y) / len(y), (len(truth), 1))
    assert log_loss(truth, quick().fit(X, y).predict_proba(unseen)) < log_loss(truth, frequencies)


def test_a_failed_fit_leaves_it_unfitted_even_after_a_good_one():
    model = quick().fit(BITS, MAJORITY)
    with pytest.raises(ValueError, match="one class"):
        model.fit(BITS, 0 * MAJORITY)
    assert vars(model) == model.get_params()
    with pytest.raises(NotFittedError):
        model.predict(BITS)
    with pytest.raises(NotFittedError):
        model.save("model")


@pytest.mark.parametrize("name", BNNClassifier().get_params())
def test_a_senseless_parameter_is_refused_by_name(name):
    may_be_zero = (
        "margin",
        "noise",
        "blend",
        "emphasis",
        "jitter",
        "price",
        "warp",
        "random_state",
    )
    values = [np.nan, np.inf, "many", 10**30, *[0] * (name not in may_be_zero)]
    for value in [*values, *[-1] * (name != "n_jobs")]:
        with pytest.raises(ValueError, match=name):
            quick(**{name: value}).fit(BITS, MAJORITY)


def test_cores_go_by_either_name():
    for name in ("n_jobs", "workers"):
        assert quick(**{name: 3}).fit(BITS, MAJORITY).record_.settings["workers"] == 3
    with pytest.raises(ValueError, match="only one"):
        quick(n_jobs=-1, workers=1).fit(BITS, MAJORITY)


def test_a_small_numpy_integer_counts_as_its_value():
    model = quick(network="binary", per_class=np.int8(100)).fit(BITS[:20], MAJORITY[:20])
    assert len(model.weights_) == 200


def test_certificates_and_explanations_are_the_commands(cli, people):
    inputs, labels = frame()
    model = quick(network="sparse").fit(inputs, labels)
    model.save("plans.json")
    ours = model.certify(inputs, labels, flips=1, columns=["height", "city"])
    theirs = cli.json("certify plans.json --flips 1 --columns height,city --data", people)
    assert 0 < ours.certified_accuracy == theirs["certified_accuracy"] < 100
    (explanation,) = model.explain(inputs[:1])
    assert explanation.predicted == model.predict(inputs[:1])[0]
    assert explanation.conditions
    overview = model.overview(inputs)
    assert {each.column for each in overview.columns[:2]} == {"age", "city"}
    assert {rule.predicted for rule in overview.rules} <= set(labels)


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("pickles/*.pickle")), ids=lambda path: path.stem
)
def test_a_released_pickle_predicts_the_same_however_it_is_kept(path):
    X, _ = getattr(pickled_rows, path.stem.partition("-")[2])()
    then, opened = json.loads(path.with_suffix(".json").read_text()), joblib.load(path)
    opened.save("model.json")
    for model in (opened, pickle.loads(pickle.dumps(opened)), BNNClassifier.load("model.json")):
        assert model.predict(X).tolist() == then["labels"]
        assert model.decision_function(X).tolist() == then["scores"]


def test_a_pickle_of_an_earlier_version_can_be_exported_and_fitted_again():
    X, y = pickled_rows.bits()
    model = joblib.load(STORED / "pickles/0.2.0-bits.pickle")
    assert "bnn_predict" in model.export("model.h")
    assert np.abs(model.set_params(engine="anneal", free=None).fit(X, y).weights_).all()


def test_a_pickle_names_no_class_that_a_release_may_move():
    pickled = pickle.dumps(joblib.load(STORED / "pickles/0.2.0-frame.pickle"))
    assert pickled.count(b"bnnsolve.") == 1
