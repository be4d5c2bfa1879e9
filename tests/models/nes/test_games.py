import json
from random import Random

import pytest
import torch

from groundling import Example, Grounder, Scene
from groundling.models.nes.conjunctive.training.games import omission_loss

KINDS, HUES = ("pear", "fig", "lime"), ("ki", "mo", "zu")
QUICKLY = {"steps": 300, "batch_size": 32}


def chatter(number):
    """Words met once make the text people's own."""
    return f" um{number}" * (number % 8 == 0)


def fruit_rounds(count, seed):
    random = Random(seed)
    for number in range(count):
        kinds, hues = random.sample(KINDS, 2), random.sample(HUES, 2)
        things = [{"kind": kind, "hue": hue} for kind, hue in zip(kinds, hues, strict=True)]
        target = random.randrange(2)
        text = random.choice([*[kinds[target], hues[target]] * 3, f"ne {hues[1 - target]}"])
        yield Example(Scene(objects=things), text + chatter(number), target=target)


def grid_rounds(count, seed):
    """Often both grids have the hue, and only the two words together tell."""
    random = Random(seed)
    for number in range(count):
        hues, target, side = random.sample(HUES, 2), random.randrange(2), random.randrange(2)
        grids = [hues, random.choice([hues[::-1], random.sample(HUES, 2)])]
        if grids[0][side] == grids[1][side]:
            continue
        cells = [{"hue": hue, "at": f"p{at}"} for grid in grids for at, hue in enumerate(grid)]
        holders = [{"hue": "none", "at": "none"}] * 2
        scene = Scene(objects=[*holders, *cells], parents=[None, None, 0, 0, 1, 1])
        text = f"{('west', 'east')[side]} {grids[target][side]}{chatter(number)}"
        yield Example(scene, text, target=target)


def test_a_game_gives_a_true_lexicon_and_learns_negation():
    grounder = Grounder.train(fruit_rounds(200, 0), config=QUICKLY)
    assert grounder.evaluate(fruit_rounds(60, 1)).accuracy > 0.9
    negated = [
        row for row in fruit_rounds(200, 2) if row.text.startswith("ne") and "um" not in row.text
    ]
    assert grounder.evaluate(negated).accuracy > 0.7  # Reading past "ne" gets none right.
    things = [{"kind": kind, "hue": hue} for kind in KINDS for hue in HUES]
    for word in (*KINDS, *HUES):
        scores = grounder.word_scores(Scene(objects=things), word)
        own = [score for score, one in zip(scores, things, strict=True) if word in one.values()]
        assert sorted(scores)[-3:] == sorted(own) and sorted(scores)[-4] < min(own) / 2


def test_words_about_what_a_candidate_holds_are_learned_and_saved(tmp_path):
    Grounder.train(grid_rounds(200, 0), config=QUICKLY).save(tmp_path)
    grounder, rows = Grounder.load(tmp_path), list(grid_rounds(60, 1))
    assert grounder.evaluate(rows).accuracy > 0.9
    answer = grounder.find(rows[1].scene, rows[1].text)
    assert answer.referent == rows[1].target and len(answer.explanation.words) == 2


def test_omission_favours_a_word_that_fits_its_own_target_alone():
    mask = torch.ones(3, 1)
    everything, own = torch.ones(3, 1, 3), torch.eye(3)[:, None]
    assert omission_loss(everything, mask).tolist() == pytest.approx([0] * 3)
    assert (omission_loss(own, mask) < -1).all() and (omission_loss(1 - own, mask) > 3).all()


def test_the_recipe_sets_linear_beside_nes(cli, tmp_path):
    rows = [
        {"objects": [*map(dict, row.scene.objects)], "text": row.text, "target": row.target}
        | {"split": "test" if number % 4 == 0 else "train"}
        for number, row in enumerate(fruit_rounds(80, 0))
    ]
    (tmp_path / "data/fruit_game").mkdir(parents=True)
    (tmp_path / "data/fruit_game/examples.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = ["reproduce", "people", "--quick", "--jobs", 1, "--out", tmp_path / "runs"]
    assert "--data FOLDER" in cli(*command).err
    done = cli(*command, "--data", tmp_path / "data", "--only", "fruit-50", "--json")
    accuracy, _ = json.loads(done.out)["tables"]
    assert accuracy["rows"][0][:2] == ["Fruit game, 50 messages", "20"]
