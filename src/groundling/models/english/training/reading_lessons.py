"""Teaches the reader the generator's true readings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.models.english.reader import NODE_CHOICES, WORD_CHOICES, Reader, flags_of, pooled
from groundling.models.english.respelling import stem_of
from groundling.models.english.structure import structure_of
from groundling.models.nes.logic.moves import Move
from groundling.progress import tracked
from groundling.worlds.english.markup import Word

OPEN_ROLES = ("noun", "look")
_DEFAULTS = {"clause": "some", "nth": "1"}
_FEWEST_USES = 12
_BATCH_SIZE = 48
_LEARNING_RATE = 4e-3
_UNTAUGHT = -100
# How often a word is hidden or swapped for any other, so that context can stand in for it.
_HIDDEN, _HIDDEN_NOUNS, _OPEN_SWAPPED = 0.012, 0.08, 0.03
# How often a word has only its pretrained vector, as all the untaught words have.
_UNADJUSTED = 0.15
_NOISE = 0.25


@dataclass(frozen=True, slots=True)
class Lesson:
    """A sentence with its true choices. A node is its words and its choices."""

    words: list[Word]
    nodes: dict[str, list[tuple[list[int], dict[str, str]]]]

    def choices(self) -> Iterator[tuple[str, str]]:
        for word in self.words:
            yield from _choices_of(word).items()
        for nodes in self.nodes.values():
            for _, facts in nodes:
                yield from facts.items()


def lesson_of(words: list[Word]) -> Lesson | None:
    """None if the tree is deeper than the logic goes."""
    marked = [place for place, word in enumerate(words) if word.role != "other"]
    kind = next((word.facts["kind"] for word in words if "kind" in word.facts), "unsupported")
    nodes = {"text": [(list(range(len(words))), {"kind": kind})]}
    structure = structure_of(
        tuple(tuple(Move[move] for move in words[place].moves) for place in marked),
        tuple(words[place].role == "order" for place in marked),
    )
    for level in NODE_CHOICES.keys() - nodes.keys():
        nodes[level] = []
        for group in getattr(structure, level) if kind != "unsupported" else ():
            own = [marked[word] for word in group]
            facts = _DEFAULTS | {k: v for place in own for k, v in words[place].facts.items()}
            nodes[level].append((own, {k: facts[k] for k in NODE_CHOICES[level] if k in facts}))
    return None if structure.is_too_deep or not words else Lesson(words, nodes)


def options_of(lessons: Sequence[Lesson]) -> dict[str, tuple[str, ...]]:
    """Every option of each choice, but for rare runs of moves."""
    uses = Counter(choice for lesson in lessons for choice in lesson.choices())
    fewest = min(_FEWEST_USES, len(lessons) // 1000)
    options = defaultdict(list)
    for (choice, option), count in sorted(uses.items()):
        if choice != "moves" or count >= fewest:
            options[choice].append(option)
    return {choice: tuple(own) for choice, own in options.items()}


def teach_reader(
    reader: Reader,
    vectors: Tensor,
    rows: Mapping[str, int],
    lessons: Sequence[Lesson],
    options: Mapping[str, Sequence[str]],
    steps: int,
    random: np.random.Generator,
) -> Tensor:
    """Train it in place, and return the word vectors [row, word_feature] as it adjusted them."""
    numbers = {choice: {name: i for i, name in enumerate(own)} for choice, own in options.items()}
    taught = sorted({rows.get(word.text, 0) for one in lessons for word in one.words} | {0})
    place_of_row = torch.zeros(len(vectors), dtype=torch.long)
    place_of_row[taught] = torch.arange(len(taught))
    adjustments = nn.Embedding(len(taught), vectors.shape[1], padding_idx=0)
    nn.init.zeros_(adjustments.weight)
    parameters = [*reader.parameters(), adjustments.weight]
    optimiser = torch.optim.AdamW(parameters, _LEARNING_RATE, weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, total_steps=steps, pct_start=0.08, anneal_strategy="linear"
    )
    for batch in tracked(_batches(lessons, steps, random), "Teaching the reader", steps):
        words = [word for lesson in batch for word in lesson.words]
        index = _disguised(words, rows, len(vectors))
        adjusted = place_of_row[index] * (torch.rand(len(index)) > _UNADJUSTED)
        noise = _NOISE * vectors.std() * torch.randn(len(index), vectors.shape[1])
        inputs = vectors[index] + adjustments(adjusted) + noise * (index > 0)[:, None]
        flags = torch.tensor([flags_of(word.text, word.named) for word in words]).float()
        states = reader(*(one.view(len(batch), -1, one.shape[1]) for one in (inputs, flags)))
        optimiser.zero_grad()
        _loss(reader, states.flatten(0, 1), batch, numbers).backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        schedule.step()
    return vectors + adjustments.weight.detach()[place_of_row]


def _choices_of(word: Word) -> dict[str, str]:
    if word.role == "other":
        return {"role": word.role}
    own = {word.role: word.sense} if word.sense else {}
    return {"role": word.role, "moves": " ".join(word.moves), **own}


def _batches(
    lessons: Sequence[Lesson], count: int, random: np.random.Generator
) -> Iterator[list[Lesson]]:
    """Each is of one length, so that nothing is padded."""
    by_length = defaultdict(list)
    for lesson in lessons:
        by_length[len(lesson.words)].append(lesson)
    while True:
        batches = []
        for own in by_length.values():
            shuffled = [own[index] for index in random.permutation(len(own))]
            batches += [shuffled[i : i + _BATCH_SIZE] for i in range(0, len(own), _BATCH_SIZE)]
        for index in random.permutation(len(batches)):
            if not count:
                return
            count -= 1
            yield batches[index]


def _disguised(words: Sequence[Word], rows: Mapping[str, int], row_count: int) -> Tensor:
    """[word]: rows of the table."""
    index = torch.tensor([rows.get(w.text) or rows.get(stem_of(w.text), 0) for w in words])
    is_open = torch.tensor([word.role in OPEN_ROLES for word in words])
    swapped = is_open & (torch.rand(len(index)) < _OPEN_SWAPPED)
    index = torch.where(swapped, torch.randint_like(index, row_count), index)
    hidden = torch.tensor([_HIDDEN_NOUNS if word.role == "noun" else _HIDDEN for word in words])
    return index * (torch.rand(len(index)) > hidden)


def _loss(
    reader: Reader,
    states: Tensor,
    batch: Sequence[Lesson],
    numbers: Mapping[str, Mapping[str, int]],
) -> Tensor:
    def of(logits: Mapping[str, Tensor], truths: Sequence[Mapping[str, str]]) -> Tensor:
        total = states.new_zeros(())
        for choice, own in logits.items():
            targets = [numbers[choice].get(one.get(choice, "?"), _UNTAUGHT) for one in truths]
            total = total + functional.cross_entropy(own, torch.tensor(targets), reduction="sum")
        return total

    assert set(WORD_CHOICES) <= numbers.keys()
    loss = of(reader.choices("words", states), [_choices_of(w) for one in batch for w in one.words])
    length = len(batch[0].words)
    for level in NODE_CHOICES:
        nodes = [(row, *node) for row, one in enumerate(batch) for node in one.nodes[level]]
        members = [(row * length + w, i) for i, (row, own, _) in enumerate(nodes) for w in own]
        if nodes:
            words, owners = torch.tensor(members).unbind(1)
            pools = pooled(states, words, owners, len(nodes))
            loss = loss + of(reader.choices(level, pools), [facts for _, _, facts in nodes])
    return loss / _BATCH_SIZE
