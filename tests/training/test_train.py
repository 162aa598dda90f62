"""What `train` makes of a start, and of options that leave validation out."""

import pytest
from conftest import bit_rows, lines_of, write


@pytest.mark.parametrize("more", ["--one-vs-rest plus", "--no-bias", "--network sparse"])
def test_an_option_that_a_start_cannot_follow_is_refused(cli, people, more):
    line = "anneal --rounds 1 --data people.csv --label plan"
    cli(line, "--network", "binary")
    assert "results/best.txt" in cli.error(f"{line} --start results {more}")


def test_a_size_that_only_a_sparse_network_meets_gets_one_without_validation(cli):
    write("t.txt", lines_of(bit_rows()))
    weights = cli.json("cpsat --start random --rounds 20 --max-bytes 40 --data t.txt")["weights"]
    assert (weights["kind"], weights["bytes"] <= 40) == ("sparse", True)


@pytest.mark.parametrize("seed", range(4))
def test_no_split_turns_a_word_for_missing_into_a_slip(cli, seed):
    rows = [["not tested" if x % 20 == 0 else x, "ab"[x > 30]] for x in range(60)]
    write("t.csv", lines_of([["dose", "y"], *rows], ","))
    record = cli.json("anneal --rounds 1 --network binary --holdout 0.5 --data t.csv --seed", seed)
    assert record["held_out"]["rows"] >= 29
