import json
from math import prod
from random import Random

import pytest
import torch

from groundling import Example, Grounder, Scene
from groundling.data import splits
from groundling.models.config import Config
from groundling.models.nes.games import lexicon, objective
from groundling.models.nes.games.evidence import independent_uses
from groundling.models.preparation import prepare_task
from groundling.progress import progress_bars
from tests.training.test_resuming import interrupted_after

KINDS, HUES = ("pear", "fig", "lime"), ("ki", "mo", "zu")
QUICKLY = {"steps": 300, "batch_size": 32}
FRUIT = Scene(
    objects=[
        {"kind": "pear", "hue": "zu"},
        {"kind": "fig", "hue": "mo"},
        {"kind": "fig", "hue": "zu"},
    ]
)


def chatter(number):
    """Words met once make the text people's own."""
    return f" um{number}" * (number % 8 == 0)


def fruit_rounds(count, seed):
    random = Random(seed)
    for number in range(count):
        kinds, hues = random.sample(KINDS, 2), random.sample(HUES, 2)
        things = [{"kind": kind, "hue": hue} for kind, hue in zip(kinds, hues, strict=True)]
        target = random.randrange(2)
        denial = random.choice(["", f"{kinds[target]} "]) + f"ne {hues[1 - target]}"
        text = random.choice([*[kinds[target], hues[target]] * 2, denial])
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


def neighbour_rounds(count, seed):
    """Only a relation tells: the target shares its row with the thing that is named."""
    random = Random(seed)
    for number in range(count):
        kinds, named = random.sample([*KINDS, "plum"], 4), random.randrange(4)
        things = [{"kind": kind, "row": f"r{at // 2}"} for at, kind in enumerate(kinds)]
        text = f"the one beside the {kinds[named]}{chatter(number)}"
        yield Example(Scene(objects=things), text, target=named ^ 1)


@pytest.fixture(scope="module")
def listener():
    return Grounder.train(fruit_rounds(200, 0), config=QUICKLY)


def test_a_game_gives_a_true_lexicon_and_learns_negation(listener):
    assert listener.info.semantics == "phrases"
    assert listener.evaluate(fruit_rounds(60, 1)).accuracy > 0.9
    negated = [
        row for row in fruit_rounds(200, 2) if row.text.startswith("ne") and "um" not in row.text
    ]
    assert listener.evaluate(negated).accuracy > 0.9
    things = [{"kind": kind, "hue": hue} for kind in KINDS for hue in HUES]
    for word in (*KINDS, *HUES):
        scores = listener.word_scores(Scene(objects=things), word)
        own = [score for score, one in zip(scores, things, strict=True) if word in one.values()]
        assert sorted(scores)[-3:] == sorted(own) and sorted(scores)[-4] < min(own) / 2


@pytest.mark.parametrize("wording", ["{kind} ne {hue}", "{hue} ne {kind}"])
def test_a_negation_is_found_from_a_few_uses_before_or_after_its_phrase(wording, monkeypatch):
    def rounds(count, seed):
        random = Random(seed)
        for _ in range(count):
            kinds, hues = random.sample(KINDS, 2), random.sample(HUES, 2)
            pairs = (kinds[0], hues[0]), (kinds[0], hues[1]), (kinds[1], hues[0])
            scene = Scene(objects=[{"kind": kind, "hue": hue} for kind, hue in pairs])
            yield Example(scene, wording.format(kind=kinds[0], hue=hues[1]), target=0)

    # Gradients then cannot find it.
    monkeypatch.setattr(lexicon, "_DENIAL_PRIOR", -12.0)
    plain = [row for row in fruit_rounds(300, 0) if "ne" not in row.text.split()]
    listener = Grounder.train([*plain, *rounds(14, 0)], config=QUICKLY | {"attempts": 1})
    assert listener.evaluate(rounds(30, 1)).accuracy == 1


@pytest.mark.parametrize("steps", [25, 28])
def test_a_resumed_run_looks_for_negations_as_an_unbroken_one_does(steps, tmp_path, monkeypatch):
    def marked(network, *_):
        network.embedding.table.weight.data[1] += 1

    monkeypatch.setattr(objective, "find_deniers", marked)
    rows, options = list(fruit_rounds(100, 0)), {"config": {"steps": 48, "attempts": 1}}
    unbroken = Grounder.train(rows, **options)
    with interrupted_after(steps), pytest.raises(KeyboardInterrupt):
        Grounder.train(rows, checkpoint=tmp_path / "checkpoint", **options)
    resumed = Grounder.train(rows, checkpoint=tmp_path / "checkpoint", **options)
    tables = [one._predictor.network.embedding.table.weight for one in (unbroken, resumed)]
    assert tables[0].equal(tables[1]) and tables[0][1].mean().round() == 1


def with_own_words(count):
    """Each round has a word that no other has."""
    for number, row in enumerate(fruit_rounds(count, 0)):
        yield Example(row.scene, f"{row.text} own{number}", target=row.target, group=number)


def test_a_small_game_is_learned_again_with_its_held_out_rows(tmp_path):
    rows, config = list(with_own_words(60)), {"steps": 24}
    first = Grounder.train(rows, config=config | {"attempts": 1}).info
    Grounder.train(rows, config=config).save(tmp_path)
    whole = Grounder.load(tmp_path)
    assert len(set(whole.info.words) - set(first.words)) >= first.validation.n == 6
    assert all(whole.word_scores(FRUIT, f"own{number}") for number in range(60))
    assert (whole.info.validation, whole.info.calibration) == (first.validation, first.calibration)


def test_a_validation_split_of_the_users_own_is_never_learned_from():
    rows = [*with_own_words(60), Example(FRUIT, "fig secret", target=1, split="validation")]
    info = Grounder.train(rows, config={"steps": 2}).info
    assert info.semantics == "phrases" and "secret" not in info.words


def test_held_out_rows_of_another_kind_stay_held_out(monkeypatch):
    rows = [*with_own_words(60), Example(FRUIT, "fig secret", label=True)]
    monkeypatch.setattr(splits, "_carve", lambda *_: ["train"] * 55 + ["validation"] * 6)
    info = Grounder.train(rows, config={"steps": 2}).info
    assert info.semantics == "phrases" and "secret" not in info.words


def test_a_run_that_is_resumed_while_it_learns_again_ends_alike(tmp_path):
    rows, options = list(with_own_words(60)), {"config": {"steps": 24, "batch_size": 16}}
    with interrupted_after(10**6) as steps:
        unbroken = Grounder.train(rows, **options)
    with interrupted_after(len(steps) - 9), pytest.raises(KeyboardInterrupt):
        Grounder.train(rows, checkpoint=tmp_path / "checkpoint", **options)
    resumed = Grounder.train(rows, checkpoint=tmp_path / "checkpoint", **options)
    weights = (one._predictor.network.state_dict() for one in (resumed, unbroken))
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_the_middle_one_is_found_wherever_the_three_lie():
    def rounds(count, seed):
        random = Random(seed)
        for number in range(count):
            start, step, places = random.uniform(0, 9), random.uniform(1, 2), [0, 1, 2]
            random.shuffle(places)
            scene = Scene(objects=[{"size": start + step * place} for place in places])
            text = ("least", "middle", "most")[places[0]] + chatter(number)
            yield Example(scene, text, target=0)

    listener = Grounder.train(rounds(200, 0), config=QUICKLY | {"attempts": 1})
    middles = [row for row in rounds(150, 1) if row.text == "middle"]
    assert listener.evaluate(middles).accuracy > 0.95


def test_apartness_ignores_padding_and_is_nothing_for_a_thing_alone():
    facet = torch.tensor([[0.0, 1, 3, 99], [5, 99, 99, 99]])[..., None]
    found = lexicon.apartness(facet, facet[..., 0] < 99)
    expected = torch.tensor([[2, 1, 3], [1.5, 1, 2], [2.5, 2, 3]])
    torch.testing.assert_close(found[0, :3], expected - expected.mean(0), atol=1e-3, rtol=0)
    assert not found[1, 0].any()


def test_a_saved_listener_reads_both_forms_of_a_character_alike(tmp_path):
    rows = [
        Example(row.scene, row.text.replace("ki", "绿綠"[number % 2]), target=row.target)
        for number, row in enumerate(fruit_rounds(100, 0))
    ]
    Grounder.train(rows, config={"steps": 48, "attempts": 1}).save(tmp_path / "model")
    scene = Scene(objects=[{"kind": "fig", "hue": hue} for hue in ("mo", "ki")])
    simplified, traditional = (Grounder.load(tmp_path / "model").find(scene, one) for one in "绿綠")
    assert traditional.referent == 1 and not traditional.unknown_words
    assert traditional.candidate_probabilities == simplified.candidate_probabilities
    assert traditional.doubts == simplified.doubts


def test_a_game_is_still_peoples_own_when_each_message_has_several_listeners():
    rounds = list(fruit_rounds(100, 0))
    again = [
        Example(Scene(objects=row.scene.objects[::-1]), row.text, target=1 - row.target)
        for row in rounds
    ]
    card = Grounder.train([*rounds, *rounds, *again], config={"steps": 1, "attempts": 1}).info
    assert card.semantics == "phrases" and card.pieces


@pytest.mark.parametrize(("hearings", "expected"), [([3, 3, 3, 3], 4), ([1, 3, 3, 3], 10)])
def test_priors_count_messages_and_not_their_usual_listeners(hearings, expected):
    rows = [
        Example(FRUIT, word, target=0, split="train")
        for word, count in zip([*HUES, "fig"], hearings, strict=True)
        for _ in range(count)
    ]
    rows.append(Example(FRUIT, "fig", target=1, split="validation"))
    with progress_bars() as bars:
        task, _ = prepare_task(rows, "nes", 0, Config(), torch.device("cpu"), bars)
    assert (len(task.distinct_rows), task.message_count) == (4, expected)


@pytest.mark.parametrize(("pairs", "expected"), [(10, [8**0.3, 9]), (3, [8, 9])])
def test_one_pairs_pet_word_counts_for_less_than_a_word_of_many(pairs, expected):
    def row(word, number, group, split="train"):
        scene = Scene(objects=[{"size": number}, {"size": -1}])
        return Example(scene, word, target=0, group=group, split=split)

    rows = [row("pet", number, "first") for number in range(8)]
    rows += [row("common", number, number % (pairs - 1)) for number in range(9)]
    rows.append(row("pet common", 0, "held out", "validation"))
    with progress_bars() as bars:
        task, card = prepare_task(rows, "nes", 0, Config(), torch.device("cpu"), bars)
    uses = dict(zip(card.words, independent_uses(task, card.table_size)[1:].tolist(), strict=False))
    assert [uses["pet"], uses["common"]] == pytest.approx(expected)


def test_a_word_stays_true_where_everything_fits_it(listener):
    figs = Scene(objects=[{"kind": "fig", "hue": hue} for hue in HUES])
    fig, pear = listener.find(figs, "fig pear").explanation.words
    assert fig.score > 0.7 and pear.score < 0.3


def test_a_denial_holds_among_many_candidates(listener, monkeypatch):
    lexicon = listener._predictor.network.model.lexicon
    meanings = lexicon.meanings

    def hesitant(vectors):
        return (sure := meanings(vectors))._replace(denial=sure.denial.clamp(max=1))

    monkeypatch.setattr(lexicon, "meanings", hesitant)
    crowd = Scene(objects=[{"kind": "fig", "hue": hue} for hue in ["mo", *["ki"] * 40]])
    assert listener.find(crowd, "ne mo").referent != 0


def test_a_word_that_sooner_carries_a_denial_on_makes_none(listener, monkeypatch):
    lexicon = listener._predictor.network.model.lexicon
    meanings = lexicon.meanings

    def like_or(vectors):
        return (own := meanings(vectors))._replace(carry=own.denial + 1)

    assert listener.find(FRUIT, "fig ne mo").referent == 2
    monkeypatch.setattr(lexicon, "meanings", like_or)
    assert listener.find(FRUIT, "fig ne mo").referent == 1


def test_plain_words_are_explained_as_an_assignment(listener):
    explanation = listener.find(FRUIT, "mo fig xyzzy").explanation
    assert explanation.to_dict()["version"] == 1
    assert explanation.logical_form == "∃ e1. mo(e1) ∧ fig(e1)"
    assert explanation.tree.bindings == {"e1": 1} and len(explanation.alternatives) == 2
    assert explanation.tree.score == pytest.approx(prod(word.score for word in explanation.words))


def test_a_denial_is_explained_in_steps(listener):
    answer = listener.find(FRUIT, "fig ne mo")
    tree = answer.explanation.tree
    assert answer.referent == 2 == max(range(3), key=tree.scores.__getitem__)
    (denial,) = (step for step in tree.walk() if step.operator == "not")
    assert denial.words == (1,) and denial.operands[0].members == (1,)
    assert "the one that best fits" in answer._repr_html_()


@pytest.mark.parametrize("text", ["fig", "ne mo", "ne", "xyzzy", "fig ne mo " * 30])
@pytest.mark.parametrize("count", [0, 1])
def test_odd_messages_and_scenes_get_an_answer(listener, text, count):
    answer = listener.find(Scene(objects=FRUIT.objects[:count]), text)
    assert answer.referent == (0 if count else None)
    json.dumps(answer.to_dict(), allow_nan=False)


def test_a_row_is_answered_alike_in_any_batch(listener):
    rows = [Example(FRUIT, "fig ne mo"), Example(Scene(objects=FRUIT.objects[:2]), "ki")]
    for row, answer in zip(rows, listener.predict(rows), strict=True):
        alone = listener.find(row.scene, row.text).candidate_probabilities
        assert answer.candidate_probabilities == pytest.approx(alone, abs=1e-5)


def test_words_about_what_a_candidate_holds_are_learned_and_saved(tmp_path):
    Grounder.train(grid_rounds(200, 0), config=QUICKLY).save(tmp_path)
    grounder, rows = Grounder.load(tmp_path), list(grid_rounds(60, 1))
    assert grounder.evaluate(rows).accuracy > 0.9
    answer = grounder.find(rows[1].scene, rows[1].text)
    assert answer.referent == rows[1].target
    assert [word.arguments for word in answer.explanation.words] == [("e2",)] * 2
    assert answer.explanation.logical_form.startswith("holds")


def test_full_holders_are_told_apart():
    def rounds(count, seed):
        random = Random(seed)
        for number in range(count):
            kinds, target = random.sample(KINDS, 2), random.randrange(2)
            held = [{"kind": one} for kind in kinds for one in (kind, *["leaf"] * 29)]
            parents = [None, None, *[0] * 30, *[1] * 30]
            scene = Scene(objects=[{"kind": "crate"}] * 2 + held, parents=parents)
            yield Example(scene, kinds[target] + chatter(number), target=target)

    grounder = Grounder.train(rounds(100, 0), config=QUICKLY | {"steps": 150})
    assert grounder.evaluate(rounds(40, 1)).accuracy > 0.9
    fig, leaf = grounder.word_scores(Scene(objects=[{"kind": "fig"}, {"kind": "leaf"}]), "fig")
    assert fig > 0.5 and leaf < 0.1


def test_a_game_that_needs_relations_is_left_to_conjunctions():
    grounder = Grounder.train(neighbour_rounds(600, 0), config=QUICKLY)
    assert grounder.info.semantics == "conjunctive"
    assert grounder.evaluate(neighbour_rounds(60, 1)).accuracy > 0.9


def test_a_pretrained_vector_lends_a_meaning(tmp_path):
    (tmp_path / "vectors.txt").write_text("pear 1 0 0\nfig 0 1 0\nlime 0 0 1\nhigo 0 1 0.1\n")
    config = QUICKLY | {"steps": 100, "word_vectors": tmp_path / "vectors.txt"}
    Grounder.train(fruit_rounds(200, 0), config=config).save(tmp_path / "model")
    grounder = Grounder.load(tmp_path / "model")
    assert grounder.find(FRUIT, "higo zu").referent == 2
    predictor = grounder._predictor
    (vector,) = predictor.word_vectors(["fig"])
    vector[3:] = 0  # Only what the file gave is left.
    pear, *figs = predictor.word_scores(vector, predictor.events([predictor.prepare(FRUIT)]))
    assert min(figs) > pear + 0.2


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
