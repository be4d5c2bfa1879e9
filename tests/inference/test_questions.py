import csv
import json
from dataclasses import replace

import pytest
import torch

from groundling import Example, Grounder, GroundlingError, ModelOutput, Scene
from groundling.data.writing import write_dataset
from groundling.encoders.text.embedding import WordEmbedding
from groundling.models.recipe import Recipe
from groundling.retrieval.index import open_index
from groundling.retrieval.scoring import Scorer
from groundling.training.calibration import calibrate
from groundling.training.objective import Objective
from groundling.training.supervision import Supervision
from groundling.training.task import Scored
from tests.inference.trays import HOLDING, mixed_rows, trays
from tests.released.answers import SAVED

BRIEFLY = {"steps": 2}


@pytest.fixture(scope="module")
def mac_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trays")
    write_dataset(mixed_rows(40), folder / "data")
    config = {"steps": 120, "batch_size": 32, "learning_rate": 0.005}
    Grounder.train(folder / "data", model="mac", config=config).save(folder / "model")
    return folder


@pytest.fixture(scope="module")
def mac(mac_folder):
    return Grounder.load(mac_folder / "model")


@pytest.fixture(scope="module")
def holding():
    return Grounder.train(mixed_rows(12), model=HOLDING, config=BRIEFLY)


def test_ask_takes_a_question_a_statement_or_a_phrase(mac):
    scene = trays(1, 3, colour="Light Blue")
    colour = mac.ask(scene, "what colour ?")
    assert (colour.answer, colour.verdict, colour.referent) == ("Light Blue", None, None)
    assert colour.answer_probability > 0.9
    assert mac.ask(scene, "how many trays ?").answer == 2
    assert mac.ask(scene, "it is red") == mac.verify(scene, "it is red")
    assert mac.ask(scene, "the fullest tray") == mac.find(scene, "the fullest tray")
    texts = ["it is red", "what colour ?", "the fullest tray"]
    answers = mac.predict(Example(scene, text) for text in texts)
    assert [answer.answer for answer in answers] == [None, "Light Blue", None]


def test_mac_tells_holders_apart_by_what_they_hold(mac):
    assert [mac.find(trays(*n), "the fullest tray").referent for n in [(3, 1), (1, 3)]] == [0, 1]


def test_the_card_keeps_answers_as_spelt_and_gives_each_a_row():
    spellings = ["Light Blue", "light  blue", "Light Blue", "red", 4]
    rows = [Example(trays(1), "which ?", answer=one, split="train") for one in spellings]
    rows += [Example(trays(n), "which ?", answer="new", split="validation") for n in (1, 2)]
    card = Grounder.train(rows, model="mac", config=BRIEFLY).info
    assert card.answers == ("Light Blue", "red")
    assert card.words == ("?", "light blue", "red", "which")
    assert (card.holders, card.only_holders) == (True, False)
    assert (card.validation.accuracy, card.validation.chance) == (0, 0)


def test_parents_reach_the_model_on_every_path(holding, tmp_path, monkeypatch):
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))
    scenes = [trays(1, 3), replace(trays(1, 3), parents=None), trays(3, 1), trays(1, 0, 1)]
    rows = [Example(scene, "how many ?", answer=0) for scene in scenes]
    assert [answer.answer for answer in holding.predict(rows)] == [4, 0, 4, 2]
    assert [holding.ask(scene, "how many ?").answer for scene in scenes] == [4, 0, 4, 2]

    found = [holding.find(scene, "the tray") for scene in scenes]
    fits = [fit for answer in found for fit in answer.candidate_fits]
    write_dataset(rows, tmp_path / "data")
    scorer = Scorer(holding)
    indexes = [open_index(scorer, tmp_path / "data") for _ in ("made", "read")]
    assert [index.scenes_encoded for index in indexes] == [4, 0]
    for regions in (scorer.regions(scenes), *(index.regions for index in indexes)):
        assert scorer.score(scorer.query("the tray"), regions).regions == pytest.approx(fits)

    # Every text says the same to this model, so a speaker has no reason to prefer a holder.
    heard = holding.pragmatic().find(scenes[0], "the tray").candidate_probabilities
    assert heard == pytest.approx([0.5, 0.5, 0, 0, 0, 0])


def test_only_holders_are_candidates_if_every_target_was_one(holding):
    found = holding.find(trays(1, 3), "the tray")
    assert found.referent == 1
    assert found.candidate_probabilities[2:] == found.candidate_fits[2:] == [0] * 4
    loose = holding.find(replace(trays(1, 1), parents=None), "the tray")
    assert loose.candidate_probabilities == pytest.approx([0.25] * 4)
    rows = [*mixed_rows(12), *(Example(trays(n), "the cup", target=1) for n in range(1, 9))]
    free = Grounder.train(rows, model=HOLDING, config=BRIEFLY)
    assert free.find(trays(1, 3), "the tray").referent == 2


def test_what_a_model_cannot_give_is_wrong_with_a_finite_loss():
    truths = ["Red", 1, 0, "new", 7, 2]
    rows = [Example(trays(1), "?", answer=one) for one in truths]
    truth = Supervision.of([*rows, Example(trays(1), "it", target=1)], 2, ["red"])
    assert truth.answer.tolist() == [0, 2, 1, -1, 8, 3, -1]
    chances = torch.tensor([[0.7, 0.1, 0.2, 0]] + [[0.2, 0.3, 0.5, 0]] * 6)
    output = ModelOutput(torch.zeros(7), torch.zeros(7, 2), answer_logits=chances.log())
    metrics = truth.metrics(output, torch.tensor([[True, False]] * 7))
    assert metrics.correct.tolist() == [True, True] + [False] * 5
    assert (-metrics.loss[:3]).exp().tolist() == pytest.approx([0.7, 0.5, 0.3])
    assert metrics.loss[3:].tolist() == [10] * 4


def test_calibration_recovers_the_answers_temperature():
    random = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(3000, 4, generator=random)
    counts = torch.multinomial(logits.softmax(1), 1, generator=random)[:, 0].tolist()
    truth = Supervision.of([Example(Scene(objects=[]), "?", answer=n) for n in counts], 1)
    nothing = torch.zeros(3000, 1)
    output = ModelOutput(nothing[:, 0], nothing, answer_logits=(3 * logits).log_softmax(1))
    scale = calibrate(Scored(output, nothing > 0, truth, None)).answer_scale
    assert scale == pytest.approx(1 / 3, rel=0.1)


def test_a_model_says_what_it_was_not_trained_for():
    questions = [row for row in mixed_rows(12) if row.answer is not None]
    others = [row for row in mixed_rows(12) if row.answer is None]
    with pytest.raises(GroundlingError, match="answers no questions"):
        Grounder.train(questions, model="lstm", config=BRIEFLY)
    with pytest.raises(GroundlingError, match="trained on no questions"):
        Grounder.train(others, model="lstm", config=BRIEFLY).evaluate(questions)
    asker = Grounder.train(questions, model=HOLDING, config=BRIEFLY)
    assert asker.info.validation.chance == 0.5
    for refused in (asker.verify, asker.find, lambda *_: asker.evaluate(others)):
        with pytest.raises(GroundlingError, match="only on questions"):
            refused(trays(1), "the tray")
    (answer,) = asker.predict(others[:1])
    assert (answer.verdict, answer.referent, answer.answer) == (None, None, None)


def test_a_released_model_takes_ask_as_verify(cli):
    model = SAVED / "nes-pixels-1"
    row = json.loads((model / "data" / "examples.jsonl").read_text().splitlines()[0])
    arguments = model, model / "data" / row["image"], row["text"], "--json"
    asked, verified = cli("ask", *arguments), cli("verify", *arguments)
    assert json.loads(asked.out) == json.loads(verified.out)
    assert "trained on no questions" in asked.err


def test_commands_answer_and_score_questions(cli, mac_folder, tmp_path):
    model, data, scene = mac_folder / "model", mac_folder / "data", tmp_path / "scene.json"
    scene.write_text(json.dumps({"objects": trays(1, 3).objects, "parents": trays(1, 3).parents}))
    assert json.loads(cli("ask", model, scene, "what colour ?", "--json").out)["answer"] == "red"
    assert json.loads(cli("ask", model, scene, "the fullest tray", "--json").out)["referent"] == 1

    own = json.loads(cli("evaluate", model, data, "--json").out)
    assert (own["by_kind"]["answer"]["n"], own["by_kind"]["answer"]["accuracy"]) == (80, 1)
    table, lines = tmp_path / "answers.csv", tmp_path / "answers.jsonl"
    cli("predict", model, data, "--csv", table)
    with table.open(encoding="utf-8-sig") as file:
        assert all(row["answer"] == row["true_answer"] for row in csv.DictReader(file))
    scored = json.loads(cli("evaluate", data, "--predictions", table, "--json").out)
    assert scored["by_kind"] == own["by_kind"]
    assert scored["calibration_error"] == pytest.approx(own["calibration_error"])

    other = cli("predict", model, data).out.replace('"answer": 2', '"answer": "3"')
    lines.write_text(other.replace("Light Blue", "LIGHT BLUE"))
    gap = json.loads(cli("evaluate", model, data, "--predictions", lines, "--json").out)
    assert (gap["comparison"]["only_first"], gap["comparison"]["only_second"]) == (40, 0)


def test_the_report_explains_a_wrong_answer(cli, mac_folder, tmp_path):
    write_dataset([Example(trays(1, 2), "what colour ?", answer="mauve")], tmp_path / "data")
    page = tmp_path / "report.html"
    assert cli("evaluate", mac_folder / "model", tmp_path / "data", "--report", page).code == 0
    assert "mauve" in page.read_text(encoding="utf-8")


def test_meaning_columns_start_at_zero_and_change_no_draw():
    def made(meaning_size):
        torch.manual_seed(0)
        return WordEmbedding(5, 3, has_pieces=False, meaning_size=meaning_size), torch.rand(())

    (plain, next_draw), (wide, same_draw) = made(0), made(2)
    for embedding in (plain, wide):
        embedding.start_from({1: torch.ones(3).numpy()})
    assert next_draw == same_draw
    assert torch.equal(wide.table.weight, torch.cat([plain.table.weight, torch.zeros(5, 2)], 1))
    with torch.no_grad():
        wide.table.weight[:, 3:] = 7
    assert wide.squared_drift() == plain.squared_drift()


def test_a_model_with_meaning_columns_is_saved_and_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(Recipe, "meaning_size", lambda self, card, facets: len(facets))
    trained = Grounder.train(mixed_rows(12), model="mac", config=BRIEFLY)
    trained.save(tmp_path / "model")
    loaded = Grounder.load(tmp_path / "model")
    assert loaded.ask(trays(2), "what colour ?") == trained.ask(trays(2), "what colour ?")
    monkeypatch.undo()
    with pytest.raises(GroundlingError, match="does not describe"):
        Grounder.load(tmp_path / "model")


@pytest.mark.parametrize(("patient", "steps"), [(False, 8), (True, 12)])
def test_a_patient_schedule_takes_every_batch_of_its_objective(patient, steps, monkeypatch):
    drawn, schedule = [], Recipe.schedule

    def batches(objective, network, batch_size, random, start):
        while True:
            drawn.append(batch_size)
            yield objective.task.training_rows[:4]

    monkeypatch.setattr(Objective, "batches", batches)
    monkeypatch.setattr(Recipe, "schedule", lambda *a: replace(schedule(*a), patient=patient))
    Grounder.train(mixed_rows(12), model=HOLDING, config={"steps": 12})
    assert len(drawn) == steps
