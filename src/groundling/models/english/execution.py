"""The logic's operators, with relations and orders from the geometry of boxes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.english import geometry as measured
from groundling.models.english.geometry import Geometry
from groundling.models.english.glossary import Glossary
from groundling.models.english.reading import CONTENT_ROLES, Choices, Reading
from groundling.models.english.structure import CLAUSES, LINKS, RANKS
from groundling.models.nes.logic.counting import FRACTIONS
from groundling.models.nes.logic.cues import CUE_COUNT, cue_columns
from groundling.models.nes.logic.decisions import Decisions
from groundling.models.nes.logic.execution import Execution, Run
from groundling.models.nes.logic.forest import Forest
from groundling.models.nes.logic.lexicon import PLACES
from groundling.models.nes.logic.moves import Operator
from groundling.models.nes.logic.phrases import Phrases, Terms, Words
from groundling.models.nes.logic.scenes import Scenes
from groundling.models.nes.logic.trace import Trace
from groundling.runtime.batching import Indices

# Whether fewer, as many or more than the number will do.
_SIDES = {
    "some": (0, 1, 1),
    "none": (0, 1, 0),
    "=": (0, 1, 0),
    "!=": (1, 0, 1),
    "<": (1, 0, 0),
    "<=": (1, 1, 0),
    ">": (0, 0, 1),
    ">=": (0, 1, 1),
}
# Whether the quantifier holds with no exception, and with one.
_EXCEPTIONS = {"every": (1, 0), "not-every": (0, 1)}
_NUMBERS = {"some": 1, "none": 0}
_CONNECTIVES = {"and": (0, 0, 0, 1), "or": (0, 1, 1, 1), "if": (1, 1, 0, 1), "iff": (1, 0, 0, 1)}
_LEVELS = {"clauses": CLAUSES, "links": LINKS, "ranks": RANKS}
_DECIDED = 1000.0
"""A logit that no prior can overturn."""
_MOST_THIRDS = 24
_OUT_OF_PLAY = 1e-3


def needs_a_number(quantifier: str) -> bool:
    return quantifier in _SIDES and quantifier not in _NUMBERS


class BoxExecution(Execution):
    """One reading in each of many scenes. `boxes` is [scene, region, 6]."""

    def __init__(
        self,
        reading: Reading,
        logits: Tensor,
        boxes: Tensor,
        present: Tensor,
        geometry: Geometry,
        glossary: Glossary,
        *,
        every_pair: bool = False,
    ) -> None:
        self._every_pair = every_pair
        self._boxes, self._geometry, self._options = boxes, geometry, glossary.options
        self._three_place = glossary.three_place
        rows, content = (
            np.arange(len(boxes)),
            [span.role in CONTENT_ROLES for span in reading.spans],
        )
        moves = np.zeros((len(reading.moves), max(map(len, reading.moves)) + 1), np.int64)
        for gap, own in enumerate(reading.moves):
            moves[gap, : len(own)] = own
        forest = Forest(
            np.tile(moves, (len(rows), 1, 1)),
            np.full(len(rows), len(content)),
            np.tile(content, (len(rows), 1)),
        )
        self.choices = [(level, node) for level in _LEVELS for node in reading.nodes[level]]
        self.choices_of_node = np.full(len(forest), len(self.choices))
        for index, (level, node) in enumerate(self.choices):
            self.choices_of_node[_owners(forest, rows, node.spans[0], _LEVELS[level])] = index
        nothing = logits[..., :0]
        reads = torch.tensor(content, device=logits.device).expand(len(rows), -1)
        self.words = Words(logits, reads, nothing, nothing, Terms(*[nothing] * len(Terms._fields)))
        phrases = self._decided(Phrases.of(self.words, forest, rows), reading)
        scenes = Scenes(torch.arange(len(rows), device=boxes.device), present.to(boxes), None)
        super().__init__(forest, rows, phrases, scenes, Decisions(outright=True))

    def chosen(self, node: int) -> Choices:
        """Empty for a node that no word speaks for."""
        index = self.choices_of_node[node]
        return self.choices[index][1] if index < len(self.choices) else Choices((), {})

    def _decided(self, phrases: Phrases, reading: Reading) -> Phrases:
        """With the reader's choices as logits that decide them."""
        values = self._boxes.shape[1] + 2
        nodes = [node for _, node in self.choices] + [Choices((), {})]
        numerals, fractions, cues, places = [], [], [], []
        for node in nodes:
            quantifier = node.chosen.get("clause", node.chosen.get("link", "some"))
            number = _NUMBERS.get(quantifier, reading.number_of(node))
            # No scene tells a number beyond its regions from the next one up.
            numerals.append(min(1 if number is None else number, values - 1))
            part, whole = map(int, node.chosen.get("fraction", "1/1").split("/"))
            fractions.append(FRACTIONS.index((part, whole)))
            places.append(int(node.chosen.get("nth", 1)) - 1)
            cues.append(_cues(quantifier, node.chosen.get("connective", "and")))
        choices = [(numerals, values), (fractions, len(FRACTIONS)), (places, 2 * PLACES)]
        numeral, fraction, place = (functional.one_hot(torch.tensor(i), n) for i, n in choices)
        terms = torch.cat([numeral, fraction, torch.stack(cues)], dim=1)
        own = torch.from_numpy(self.choices_of_node)
        return replace(
            phrases,
            order=(_DECIDED * place)[own].to(self._boxes),
            terms=(_DECIDED * terms)[own].to(self._boxes),
            term_sizes=[0, 0, 0, values, len(FRACTIONS), CUE_COUNT],
        )

    def _parts(self, run: Run, choice: str) -> list[tuple[Tensor, Mapping[str, str], int]]:
        """The run's nodes by what was chosen for them: their places, the choices and a sense."""
        own, parts = self.choices_of_node[run.nodes], []
        for index in np.unique(own):
            places = np.flatnonzero(own == index)
            chosen = self.chosen(run.nodes[places[0]]).chosen
            sense = self._options[choice].index(chosen[choice]) if choice in chosen else 0
            parts.append((self._index(places), chosen, sense))
        return parts

    def _relation(self, run: Run) -> Tensor:
        related = run.things.new_zeros(len(run.nodes), *self._scenes.distinct.shape)
        subjects = self.things(self.forest.parent[run.nodes])
        for places, chosen, sense in self._parts(run, "relation"):
            boxes = self._boxes[run.scene[places]]
            if chosen.get("relation") in self._three_place:
                # As in "between two cars", the third thing is another of the same description.
                related[places] = self._with_a_third(boxes, sense, run.things[places])
            else:
                # Only pairs that the words leave in play are measured.
                in_play = _against_the_best(subjects[places])[:, :, None] > _OUT_OF_PLAY
                in_play = in_play & (run.things[places, None] > _OUT_OF_PLAY)
                in_play = in_play | self._every_pair
                node, one, other = (in_play & (self._scenes.distinct > 0)).nonzero().unbind(1)
                measures = measured.pair_measures(boxes[node, one], boxes[node, other])
                logits = self._geometry.pairs(measures)[:, sense]
                related[places[node], one, other] = logits.sigmoid()
        return related * self._scenes.distinct

    def _outdoing(self, run: Run) -> Tensor:
        thirds = self.things(self.forest.argument[run.nodes])
        related = run.things.new_zeros(len(run.nodes), *self._scenes.distinct.shape)
        denied = torch.zeros_like(run.things, dtype=torch.bool)
        for places, chosen, sense in self._parts(run, "relation"):
            related[places] = self._with_a_third(
                self._boxes[run.scene[places]], sense, thirds[places]
            )
            denied[places] = chosen.get("link") == "none"
        run.found["related"] = related = related * self._scenes.distinct
        run.found["argument"] = thirds
        fits = (related * run.things[:, None]).amax(-1)
        return torch.where(denied, 1 - fits, fits)

    def _with_a_third(self, boxes: Tensor, sense: int, thirds: Tensor) -> Tensor:
        """[node, subject, object]: the relation with the best of the likeliest third things."""
        best = thirds.new_zeros(len(boxes), *self._scenes.distinct.shape)
        fits, regions = thirds.topk(min(_MOST_THIRDS, thirds.shape[1]))
        for fit, region in zip(fits.T, regions.T, strict=True):
            third = boxes.take_along_dim(region[:, None, None], 1)[:, None]
            measures = measured.triple_measures(boxes[:, :, None], boxes[:, None], third)
            others = self._scenes.distinct[region]
            allowed = fit[:, None, None] * others[:, :, None] * others[:, None]
            best = best.maximum(self._geometry.triples(measures)[..., sense].sigmoid() * allowed)
        return best

    def _ranked(self, run: Run) -> Tensor:
        boxes, fits, away = self._boxes[run.scene], run.things, torch.zeros_like(run.things)
        if run.operator == Operator.RANK_FROM:
            landmarks = run.found["argument"] = self.things(self.forest.argument[run.nodes])
            usable = (_against_the_best(landmarks)[:, None] > 0.5) & (self._scenes.distinct > 0)
            away = measured.distances(boxes).masked_fill(~usable, 10).amin(-1)
            fits = fits * usable.any(-1) * landmarks.amax(-1, keepdim=True)
        # Things are ranked among the best that there are, however poorly those fit.
        rivals = _against_the_best(fits)
        keys = self._geometry.orders(measured.order_measures(boxes, rivals, away))
        key = torch.zeros_like(fits)
        for places, _, sense in self._parts(run, "order"):
            key[places] = keys[places, :, sense]
        placed = self._placed(run, key, rivals)
        run.found["ranked"] = fits
        return fits * placed


@dataclass(frozen=True)
class BoxTrace(Trace):
    execution: BoxExecution
    reading: Reading

    def naming_words(self, node: int) -> list[int]:
        role = "order" if self.operator(node) in RANKS else "link"
        return self.reading.with_role(self.execution.chosen(node).spans, role)

    def numeral_words(self, node: int) -> list[int]:
        inner = {span for link in self.reading.nodes["links"] for span in link.spans}
        own = self.reading.with_role(self.execution.chosen(node).spans, "number")
        return [span for span in own if span not in inner]

    def sense(self, node: int) -> str | None:
        chosen = self.execution.chosen(node).chosen
        return chosen.get("relation", chosen.get("order"))

    def is_denied(self, node: int) -> bool:
        is_three_place = self.operator(node) == Operator.OUTDO
        return is_three_place and self.execution.chosen(node).chosen.get("link") == "none"


def _cues(quantifier: str, connective: str) -> Tensor:
    """[cue]: 1 for a yes and -1 for a no, alike for each operator that the node may have."""
    sides, exceptions = _SIDES.get(quantifier, _SIDES["some"]), _EXCEPTIONS.get(quantifier)
    counted = (0, 1) if exceptions else (1, 0)
    share = (*sides, *counted, *(exceptions or (0, 0)))
    cues = torch.zeros(CUE_COUNT, dtype=torch.long)
    by_operator: dict[Operator | None, Sequence[int]] = {
        Operator.COUNT: sides,
        Operator.COMPARE: sides,
        Operator.SHARE: share,
        Operator.SHARE_BACK: share,
        Operator.RELATE: (*sides, *counted, 0, *(exceptions or (0, 0)), 0, 0),
        None: _CONNECTIVES[connective],
    }
    for operator, values in by_operator.items():
        cues[cue_columns(operator)] = torch.tensor(values)
    return 2 * cues - 1


def _owners(forest: Forest, rows: Indices, span: int, operators: Sequence[Operator]) -> Indices:
    """In each row, the nearest node above the span that has one of these operators."""
    nodes = forest.node_of(rows, np.full_like(rows, span))
    while forest.operator[nodes[0]] not in (*operators, *CLAUSES):
        nodes = forest.parent[nodes]
    return nodes if forest.operator[nodes[0]] in operators else nodes[:0]


def _against_the_best(fits: Tensor) -> Tensor:
    return fits / fits.amax(-1, keepdim=True).clamp(min=1e-30)
