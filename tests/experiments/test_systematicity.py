import numpy as np
import pytest

from groundling.errors import GroundlingError
from groundling.experiments.runs import Settings
from groundling.experiments.systematicity import recipe as systematicity
from groundling.experiments.systematicity.tables import interval, tables
from groundling.lstmg.storage import load_lstmg
from groundling.worlds.microworld.sampling import sample
from groundling.worlds.microworld.world import World


def runs(*right):
    return [
        {
            "correct": [count, 1000],
            "predicates": [999, 1000],
            "referents": [1470, 1500],
            "by_objects": {"2": [500, 500], "3": [970, 1000]},
            "by_referents": {"1": [1470, 1500]},
            "weights": 60_000,
            "cpu_seconds": 120,
            "history": [{"trials": 3_000_000}],
        }
        for count in right
    ]


def test_the_tables_give_means_intervals_and_welch_tests():
    rows = {"weak": runs(940, 950, 960), "descriptive": runs(930), "strong": runs(960, 970, 980)}
    accuracy, welch, parts, referents = ([*map(list, table.rows)] for table in tables(rows))
    # The standard error is 0.01 / √3, and Student's t with 2 degrees of freedom is 4.303.
    assert accuracy[0][:5] == ["weak", "95%", "95.0%", "92.5% to 97.5%", "3"]
    assert [line[2] for line in welch[:2]] == [
        "needs 3 networks each",
        "t = -2.4, df = 4.0, p = 0.07",
    ]
    assert parts[1][:3] == ["weak", "1.0 (3 of 3,000)", "98.0% of 4,500"]
    assert referents[1] == ["3 in the scene", "97.0% of 7,000"]


def test_networks_that_agree_still_leave_an_interval():
    low, high = interval(runs(1000, 1000))
    assert 0.99 < low < 0.999 < high


def test_a_quick_run_saves_models_and_plots_and_marks_the_other_task(tmp_path):
    only = ("categorical", "strong", "6-objects", "literal", "narrowing-weak")
    result = systematicity.run(Settings(out=tmp_path, quick=True, jobs=1, only=only))
    assert [row[0] for row in result.tables[0].rows] == [*only[:-1], "narrowing-weak *"]
    assert not list(tmp_path.glob("categorical*"))
    assert result.data["categorical"][0]["referents"] != result.data["strong"][0]["referents"]
    assert load_lstmg(tmp_path / "literal-0-quick").config.learning_rate == 0.01
    assert result.data["strong"][0]["correct"][1] == 50
    assert load_lstmg(tmp_path / "6-objects-0-quick").world.max_objects == 6
    assert (tmp_path / "figure4.png").is_file() and (tmp_path / "learning_curves.png").is_file()


def test_the_categorical_and_strong_conditions_can_share_their_networks():
    categorical, strong = (
        sample(World(condition=condition, seed=3), "train", 5000)
        for condition in ("categorical", "strong")
    )
    assert all(map(np.array_equal, categorical, strong))


def test_short_rows_are_tested_only_against_each_other():
    rows = {name: runs(940, 950, 960) for name in ("weak", "short-weak", "short-strong")}
    assert [line[0] for line in tables(rows)[1].rows] == ["short-weak against short-strong"]


def test_an_unknown_row_is_named(tmp_path):
    with pytest.raises(GroundlingError, match="no row 'hard'"):
        systematicity.run(Settings(out=tmp_path, quick=True, only=("hard",)))
