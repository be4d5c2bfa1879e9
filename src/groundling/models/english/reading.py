"""One reading of a sentence: its words joined into spans, its moves, and each node's choices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from groundling.models.english.learned import Text
from groundling.models.english.reader import NODE_CHOICES, Reader, flags_of, pooled
from groundling.models.english.structure import Moves, Structure, structure_of
from groundling.models.nes.logic.moves import Move

CONTENT_ROLES = ("noun", "thing", "look", "place")
_RUNS_TOGETHER = ("noun", "look", "place", "number")
_LARGEST_NUMBER = 10**6


@dataclass(frozen=True)
class Span:
    """Words that act as one: "hot dog", "twenty five". `sense` is a place's or a number's."""

    words: tuple[str, ...]
    role: str
    sense: str | None = None
    said: str | None = None
    """The user's own word, if these words stand for one."""

    @property
    def text(self) -> str:
        return " ".join(self.words).replace(" - ", "-").replace(" _ ", "_")


@dataclass(frozen=True)
class Choices:
    """What was chosen for the node that these spans speak for."""

    spans: tuple[int, ...]
    chosen: Mapping[str, str]


@dataclass(frozen=True)
class Reading:
    """`sureness` is the least probability among the choices that shaped it."""

    spans: tuple[Span, ...]
    moves: tuple[Moves, ...]  # for each gap
    kinds: Mapping[str, float]
    nodes: Mapping[str, Sequence[Choices]]  # by level
    variables: Sequence[tuple[int, ...]]
    is_too_deep: bool
    sureness: float

    @property
    def kind(self) -> str:
        return max(self.kinds, key=self.kinds.__getitem__)

    @property
    def has_only_named_things(self) -> bool:
        """Whether a box can play a part only by matching one of the nouns."""
        moves = {move for gap in self.moves for move in gap}
        nouns = [self.with_role(variable, "noun") for variable in self.variables]
        is_open = any(span.role == "thing" for span in self.spans) or Move.SHARE_BACK in moves
        is_denied = any(Move.NOT in self.moves[noun] for own in nouns for noun in own)
        shared_first = Move.SHARE in self.moves[nouns[0][0]] if nouns and nouns[0] else False
        return (
            bool(nouns)
            and all(nouns)
            and not (is_open or is_denied or shared_first or Move.OR in moves)
        )

    def with_role(self, spans: Sequence[int], *roles: str) -> list[int]:
        return [span for span in spans if self.spans[span].role in roles]

    def number_of(self, node: Choices) -> int | None:
        """The first number among the node's spans that is not an inner link's."""
        inner = {s for link in self.nodes["links"] if link is not node for s in link.spans}
        own = [span for span in self.with_role(node.spans, "number") if span not in inner]
        return int(self.spans[own[0]].sense or 0) if own else None


@dataclass
class _Decoder:
    reader: Reader
    options: Mapping[str, Sequence[str]]
    words: Sequence[str]
    said: Sequence[str | None]
    states: Tensor  # [word, hidden]
    chances: list[float] = field(default_factory=list)

    def read(self) -> Reading:
        logits = self.reader.choices("words", self.states)
        roles = [self._best("role", own) for own in logits["role"]]
        moves = [
            ()
            if role == "other"
            else tuple(Move[name] for name in self._best("moves", own).split())
            for role, own in zip(roles, logits["moves"], strict=True)
        ]
        runs: list[list[int]] = []
        for word, role in enumerate(roles):
            goes_on = word and (role, self.said[word]) == (roles[word - 1], self.said[word - 1])
            if goes_on and role in _RUNS_TOGETHER and not moves[word]:
                runs[-1].append(word)
            elif self._continues_a_number(word, roles):
                runs[-2:] = [[*runs[-2], *runs[-1], word]]
            else:
                runs.append([word])
        spans = tuple(
            replace(self._span(run, roles[run[0]], logits), said=self.said[run[0]]) for run in runs
        )
        spans = tuple(_resolved(spans, index) for index in range(len(spans)))
        marked = [index for index, span in enumerate(spans) if span.role != "other"]
        structure = structure_of(
            tuple(moves[runs[span][0]] for span in marked),
            tuple(spans[span].role == "order" for span in marked),
        )
        gaps: list[Moves] = [()] * (len(spans) + 1)
        for gap, own in zip([*marked, len(spans)], structure.moves, strict=True):
            gaps[gap] = own
        kinds = self._pooled("text", range(len(self.words)))["kind"].softmax(0).tolist()
        return Reading(
            spans,
            tuple(gaps),
            dict(zip(self.options["kind"], kinds, strict=True)),
            self._nodes(structure, marked, runs),
            [tuple(marked[word] for word in group) for group in structure.variables],
            structure.is_too_deep,
            min(self.chances),
        )

    def _nodes(
        self, structure: Structure, marked: Sequence[int], runs: Sequence[Sequence[int]]
    ) -> dict[str, list[Choices]]:
        nodes: dict[str, list[Choices]] = {}
        for level in ("clauses", "links", "ranks"):
            nodes[level] = []
            for group in getattr(structure, level):
                spans = tuple(marked[word] for word in group)
                logits = self._pooled(level, [word for span in spans for word in runs[span]])
                # Only a share has a fraction, and only a later clause a connective.
                idle = ("fraction",) if nodes[level] else ("fraction", "connective")
                chosen = {c: self._best(c, logits[c], c not in idle) for c in NODE_CHOICES[level]}
                nodes[level].append(Choices(spans, chosen))
        return nodes

    def _continues_a_number(self, word: int, roles: Sequence[str]) -> bool:
        """As "five" in "twenty - five"."""
        around = word > 1 and roles[word] == roles[word - 2] == "number"
        return around and self.words[word - 1] == "-"

    def _span(self, run: Sequence[int], role: str, logits: Mapping[str, Tensor]) -> Span:
        words = tuple(self.words[word] for word in run)
        if role == "place":
            return Span(words, role, self._best("place", logits["place"][list(run)].sum(0)))
        if role != "number":
            return Span(words, role)
        total = 0
        for word in run:
            if self.words[word].isdecimal():
                total += min(int(self.words[word][:20]), _LARGEST_NUMBER)
            elif self.words[word] != "-":
                value = self._best("number", logits["number"][word])
                total += int(value) if value.isdecimal() else 0
        return Span(words, role, str(total))

    def _pooled(self, level: str, words: Sequence[int]) -> dict[str, Tensor]:
        index = torch.tensor(words, device=self.states.device)
        return self.reader.choices(level, pooled(self.states, index, 0 * index, 1)[0])

    def _best(self, choice: str, logits: Tensor, matters: bool = True) -> str:
        chance, index = logits.softmax(0).max(0)
        if matters:
            self.chances.append(float(chance))
        return self.options[choice][int(index)]


def _resolved(spans: Sequence[Span], index: int) -> Span:
    """A word such as "one" or "other" stands for the first, the last or the next noun."""
    span = spans[index]
    order = {"first": spans[:index], "last": spans[:index][::-1], "next": spans[index:]}
    if span.role not in order:
        return span
    noun = next((other for other in order[span.role] if other.role == "noun"), None)
    return replace(noun, said=span.text) if noun else replace(span, role="thing")


@torch.no_grad()
def read(
    reader: Reader,
    options: Mapping[str, Sequence[str]],
    text: Text,
    named: Sequence[bool],
) -> Reading:
    """`named` marks the words that name a box."""
    words, vectors = text.words, text.vectors
    flags = vectors.new_tensor(
        [flags_of(word, own) for word, own in zip(words, named, strict=True)]
    )
    return _Decoder(reader, options, words, text.said, reader(vectors[None], flags[None])[0]).read()
