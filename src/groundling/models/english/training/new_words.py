"""Teaches the ready model a user's words. Nothing that it knew is changed.

A word is tried as each wording that the model knows, and as a noun for each set of class names.
If none of those explains its sentences, it becomes a classifier of the boxes' crops.
"""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch.nn import functional

from groundling.data.schema import Example
from groundling.data.splits import for_training
from groundling.errors import GroundlingError
from groundling.models.building import build_network
from groundling.models.card import ModelCard
from groundling.models.english.glossary import Glossary, Meaning
from groundling.models.english.model import ReadyNes
from groundling.models.english.names import Match, Names
from groundling.models.english.training.trials import Row, Trials
from groundling.progress import tracked
from groundling.runtime.network import Network

logger = logging.getLogger(__name__)

_MOST_WORDS, _MOST_ROWS_A_WORD = 200, 60
_PASSES = 2
_SHIFTS, _SHARPER = (0.0, 1.0, -1.0, 2.0, -2.0, 3.0, -3.0, 4.5, -4.5, 6.0, -6.0), 3.0
_FEWEST_ROWS = 4
"""Among hundreds of meanings, one would fit fewer rows than this by luck."""
_DECISIVE_ROWS = 15
"""A noun that fits all of this many rows is not raced against the wordings, which is slow."""
_ENOUGH_RIGHT, _FEWEST_RIGHT = 0.9, 0.7
# In natural logarithms of the rows' likelihood. A wrong row costs about four.
_BEHIND, _NOUN_BEHIND, _COST_OF_A_NAME, _COST_OF_REDEFINING = 7.0, 14.0, 1.0, 6.0


def teach_words(
    card: ModelCard, network: Network, examples: Sequence[Example], seed: int
) -> tuple[ModelCard, Network]:
    assert card.glossary is not None
    trials = Trials(card, network)
    # So few rows cannot spare any for validation, unless the user has set some aside.
    usable = [row for row in examples if row.supervised and row.split in (None, "train")]
    rows = trials.rows(usable or for_training(examples, seed))
    uses = _open_words(rows, card.glossary, trials.names)
    rare = [word for word, own in uses.items() if len(own) < _FEWEST_ROWS]
    if unknown := [word for word in rare if not trials.names.is_known((word,))]:
        logger.warning(
            f"{len(unknown):,} new word(s) have under {_FEWEST_ROWS} rows, too few to learn from: "
            f"{', '.join(unknown):.200}"
        )
    uses = {word: own for word, own in uses.items() if len(own) >= _FEWEST_ROWS}
    if len(uses) > _MOST_WORDS:
        raise GroundlingError(
            f"the sentences have {len(uses):,} words that the model was not taught, and it learns "
            f"up to {_MOST_WORDS} at a time; for another language, train without --from"
        )
    learned = dict(card.glossary.learned)
    for attempt in range(_PASSES):
        for word, own in tracked(uses.items(), "Learning words", len(uses)):
            may_look = attempt == _PASSES - 1
            if meaning := _meaning(trials, learned, word, own, card.glossary, may_look=may_look):
                learned[word] = meaning
    for word, own in uses.items():
        if word in learned:
            right = trials.share_right(learned, own)
            logger.info(f"  {word}: {_described(learned[word])}; {right:.0%} of {len(own)} rows")
            if right < _FEWEST_RIGHT:
                logger.warning(f"no meaning of {word!r} fits its sentences, so it stays unknown")
                del learned[word]
    if learned == card.glossary.learned:
        logger.warning("no word was learned, so the new model answers as the old one does")
    return _with_words(card.updated(seed=seed), network, learned, trials)


def _open_words(rows: Sequence[Row], glossary: Glossary, names: Names) -> dict[str, list[Row]]:
    """The rows of each word that was not taught and spells no name. Plurals join their singular."""
    classes = {name for row in rows for name in row.scenes.names}
    counts = Counter(word for row in rows for word in set(row.words) if word.isalpha())
    words = [
        word
        for word, _ in counts.most_common()
        if word not in glossary.taught
        and not any(names.match((word,), name) == Match.SPELT for name in classes)
    ]
    stems = {
        word: min((one for one in words if names.are_forms(word, one)), key=len) for word in words
    }
    uses = defaultdict(list)
    for row in rows:
        for stem in dict.fromkeys(stems[w] for w in row.unnamed_words(names) if w in stems):
            uses[stem].append(row)
    # Sets and counts say more than verdicts do, so they come first.
    return {
        word: sorted(own[:_MOST_ROWS_A_WORD], key=lambda row: row.example.label is not None)
        for word, own in uses.items()
    }


def _meaning(
    trials: Trials,
    learned: dict[str, Meaning],
    word: str,
    rows: Sequence[Row],
    glossary: Glossary,
    *,
    may_look: bool,
) -> Meaning | None:
    """A better meaning than the word has, if there is one."""
    is_known = word in learned or trials.names.is_known((word,))
    if is_known and trials.share_right(learned, rows) == 1:
        return None
    others = {other: meaning for other, meaning in learned.items() if other != word}

    def best_of(meanings: Iterable[Meaning], behind: float) -> tuple[float, Meaning]:
        return trials.race(others, word, list(meanings), rows, behind)

    found: list[tuple[float, Meaning]] = []
    classes = sorted({name for row in rows for name in row.scenes.names if name})
    chosen: tuple[str, ...] = ()
    while rest := [name for name in classes if name not in chosen]:
        score, meaning = best_of((Meaning(names=(*chosen, one)) for one in rest), _NOUN_BEHIND)
        if chosen and score - _COST_OF_A_NAME * len(chosen) <= found[-1][0]:
            break
        found.append((score - _COST_OF_A_NAME * len(chosen), meaning))
        chosen = meaning.names
    is_a_noun = found and len(rows) >= _DECISIVE_ROWS
    if not (is_a_noun and trials.share_right(others | {word: found[-1][1]}, rows) == 1):
        wordings = (Meaning(reads_as=tuple(one.split())) for one in ("", *glossary.wordings))
        found.insert(0, best_of(wordings, _BEHIND))
    score, best = max(found, key=lambda one: one[0])
    right = trials.share_right(others | {word: best}, rows)
    if best.reads_as and right < 1:
        # The user may draw the line of a graded word, such as "large", somewhere else.
        graded = (best.updated(grading=(shift, _SHARPER)) for shift in _SHIFTS)
        score, best = best_of([best, *graded], math.inf)
        right = trials.share_right(others | {word: best}, rows)
    if may_look and right < _ENOUGH_RIGHT:
        before = trials.share_right(learned, rows, looking=True)
        if is_known and before >= _ENOUGH_RIGHT:
            return None
        look = _look(trials, others, word, rows, glossary)
        if trials.share_right(others | {word: look}, rows) > max(right, before):
            return look
    now = trials.likelihood(learned, rows) + _COST_OF_REDEFINING * (word not in learned)
    return best if score > now or not is_known else None


def _look(
    trials: Trials, others: dict[str, Meaning], word: str, rows: Sequence[Row], glossary: Glossary
) -> Meaning:
    """Logistic regression on crops, through each sentence's logic, as a noun or an adjective."""
    centre = torch.cat([trials.crops(row) for row in rows]).mean(0)
    adjective = next(iter(glossary.looks.groups.values()))[:1]
    found = []
    for reads_as in (None, adjective):
        weights = torch.zeros(len(centre) + 1, requires_grad=True)
        optimiser = torch.optim.LBFGS([weights], max_iter=25, line_search_fn="strong_wolfe")
        shape = others | {word: Meaning(reads_as=reads_as, look=(0.0,))}

        def probe(weights: torch.Tensor = weights) -> torch.Tensor:
            scaled = glossary.looks.weight / 2 * weights[:-1]
            return functional.pad(scaled, (0, 1)) + functional.pad(
                (weights[-1:] - scaled @ centre), (len(centre), 0)
            )

        def loss(weights: torch.Tensor = weights, shape: dict[str, Meaning] = shape) -> float:
            weights.grad = None
            total = weights.square().sum() / 2 - trials.soft_likelihood(shape, rows, word, probe())
            total.backward()
            return float(total.detach())

        with torch.enable_grad():
            optimiser.step(loss)
            look = tuple(round(value, 5) for value in probe().tolist())
            found.append((loss(), Meaning(reads_as=reads_as, look=look)))
    return min(found, key=lambda one: one[0])[1]


def _described(meaning: Meaning) -> str:
    if meaning.look:
        return "a look, learned from the pictures"
    if meaning.reads_as is None:
        return f"the boxes named {' or '.join(map(repr, meaning.names))}"
    return f"read as {' '.join(meaning.reads_as)!r}" if meaning.reads_as else "passed over"


def _with_words(
    card: ModelCard, network: Network, learned: dict[str, Meaning], trials: Trials
) -> tuple[ModelCard, Network]:
    assert card.glossary is not None
    card = card.updated(glossary=card.glossary.updated(learned=learned))
    taught = build_network(card)
    assert isinstance(taught.model, ReadyNes) and isinstance(network.model, ReadyNes)
    stand_ins = {"model.stand_ins.vectors": trials.vectors(taught.model.stand_ins.words)}
    taught.load_state_dict(network.state_dict() | stand_ins)
    return card, taught.move(network.model.classifiers.judge.encoder.device)
