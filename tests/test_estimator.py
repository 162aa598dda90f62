import numpy as np
import pandas as pd
import pytest
from conftest import bit_rows, people_rows
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from bnnsolve import BNNClassifier


def frame(seed):
    header, *body = people_rows(seed=seed)
    inputs = pd.DataFrame(body, columns=header)
    return inputs, inputs.pop("plan")


@parametrize_with_checks([BNNClassifier(rounds=2)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), BNNClassifier(rounds=2, random_state=0))
    search = GridSearchCV(pipeline, {"bnnclassifier__per_class": [3, 9]}, cv=3)
    assert search.fit(*load_iris(return_X_y=True)).best_score_ > 0.9


def test_it_takes_a_frame_with_text_and_missing_values():
    (inputs, labels), (unseen, truth) = frame(0), frame(1)
    inputs["age"] = inputs["age"].astype("Int64").mask(inputs.index == 3)
    inputs["city"] = inputs["city"].astype("category").mask(inputs.index == 4)
    model = BNNClassifier(random_state=0).fit(inputs, labels)
    assert model.feature_names_in_.tolist() == ["name", "age", "height", "city"]
    assert model.score(unseen, truth) > 0.9


@pytest.mark.parametrize("engine", ["anneal", "cpsat", "maxsat"])
def test_it_gives_the_weights_that_the_command_line_gives(cli, bits, engine):
    rows = np.array(bit_rows())
    model = BNNClassifier(engine, rounds=2, random_state=3).fit(rows[:, :-1], rows[:, -1])
    cli(engine, "--rounds", 2, "--seed", 3, "--data", bits)
    assert np.array_equal(model.weights_, np.loadtxt("results/best.txt"))


def test_labels_keep_their_type_and_case():
    rows = np.array(bit_rows())
    labels = np.array(["a", "A"])[rows[:, -1]]
    assert (
        BNNClassifier(random_state=0).fit(rows[:, :-1], labels).predict(rows[:, :-1]) == labels
    ).all()


def test_booleans_mean_the_same_with_and_without_a_missing_one():
    flags = [False, True] * 20
    plain = pd.DataFrame({"flag": flags, "day": pd.date_range("2026-01-01", periods=40)})
    model = BNNClassifier(random_state=0).fit(plain.assign(flag=[None, *flags[1:]]), flags)
    assert model.score(plain, flags) == 1
    assert not model.network_.encoder.left_out


@pytest.mark.parametrize("name", BNNClassifier().get_params())
def test_a_senseless_parameter_is_refused_by_name(name):
    rows = np.array(bit_rows(20))
    may_be_zero = name in ("margin", "noise", "blend", "emphasis", "random_state")
    values = [-1, np.nan, np.inf, "many", *[0] * (not may_be_zero), *[10**30] * (name != "time")]
    for value in values:
        with pytest.raises(ValueError, match=name):
            BNNClassifier(**{name: value}).fit(rows[:, :-1], rows[:, -1])


def test_a_small_numpy_integer_counts_as_its_value():
    rows = np.array(bit_rows(20))
    model = BNNClassifier(rounds=1, per_class=np.int8(100)).fit(rows[:, :-1], rows[:, -1])
    assert len(model.weights_) == 200
