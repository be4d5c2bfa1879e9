"""The model: a router picks one reading of a sentence, and the words' classifiers evaluate it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.logic.counting import counts
from groundling.models.nes.logic.cues import CUE_COUNT, cue_columns
from groundling.models.nes.logic.decisions import Decisions
from groundling.models.nes.logic.execution import Execution, the_one
from groundling.models.nes.logic.explaining import explain
from groundling.models.nes.logic.forest import Flags, Forest
from groundling.models.nes.logic.lexicon import LIKENESSES, Lexicon, Meanings, norms
from groundling.models.nes.logic.moves import Operator
from groundling.models.nes.logic.phrases import Phrases, Quantifying, Terms, Words
from groundling.models.nes.logic.router import Cues, Gaps, Router
from groundling.models.nes.logic.scenes import FeaturedScenes
from groundling.models.nes.logic.trace import WeighedTrace
from groundling.models.nes.settings import Thresholds
from groundling.runtime.batching import Indices
from groundling.runtime.explanation import Asked, Explanation
from groundling.runtime.interface import ExplainingModel, ModelInput, ModelOutput, Sizes
from groundling.runtime.probabilities import RULED_OUT

_LOGIT_SCALE = 3.0
_OFFSET_SCALE = 0.3
_CUE_SCALE = 0.5
_SENTENCE_CUE_SCALE = 0.25
_SUREST = 1e-6


@dataclass(frozen=True)
class Heard:
    """A batch up to the choice of a reading. The router reads one sentence for each group."""

    meanings: Meanings  # [spelling, ...]
    group: Indices  # [batch]
    lengths: Indices  # [batch]
    content: Flags  # [batch, word]
    cues: Cues  # [group, ...]
    gaps: Gaps  # [group, ...]
    words: Words
    scenes: FeaturedScenes

    def phrases(self, rows: Indices, moves: Indices) -> tuple[Forest, Phrases]:
        """For readings [reading, gap] of these rows."""
        forest = Forest(moves, self.lengths[rows], self.content[rows])
        return forest, Phrases.of(self.words, forest, rows)

    def of_sentences(self, cues: Tensor) -> Tensor:
        """[group, word, logit] -> [batch, logit]"""
        return _SENTENCE_CUE_SCALE * cues.sum(1)[torch.as_tensor(self.group, device=cues.device)]


class LogicNes(ExplainingModel):
    steps = 3000
    learning_rate = 8e-3
    weight_decay = 0.1

    def __init__(
        self,
        sizes: Sizes,
        numerals: int,
        thresholds: Thresholds,
        *,
        holders: bool,
        exhaustive: bool = False,
    ) -> None:
        super().__init__()
        self.exhaustive = exhaustive
        self.thresholds, self.answer_word_count = thresholds, sizes.answer_words
        self.numerals, self.lexicon = numerals, Lexicon(sizes.facets, sizes.word, numerals)
        self.router = Router(
            self.lexicon.sizes[0],
            CUE_COUNT,
            sizes.answer_words,
            2 * len(sizes.facets),
            holders=holders,
        )

    def forward(self, batch: ModelInput) -> ModelOutput:
        return self._likeliest(batch)[0]

    def explain(self, batch: ModelInput) -> tuple[ModelOutput, Callable[[Asked], Explanation]]:
        output, heard, execution = self._likeliest(batch)
        own = Meanings(*(part[batch.word_index[0]] for part in heard.meanings))
        # A word names a relation only in the respects that its context leaves open.
        own = own._replace(likeness=heard.words.terms.likeness[0] / _LOGIT_SCALE)
        trace = WeighedTrace(execution, heard.words, own, self.thresholds)
        return output, partial(explain, trace)

    def word_scores(self, word_vector: Tensor, events: Tensor) -> Tensor | None:
        meanings = self.lexicon.meanings(word_vector[None])
        if norms(meanings.classifier) <= self.thresholds.least_reliance:
            return None
        return self.lexicon.classify(meanings, self.lexicon.features(events[None]))[0, 0].sigmoid()

    def is_content(self, word_vectors: Tensor) -> Tensor:
        """[word]: whether it clearly describes single things."""
        classifiers = self.lexicon.meanings(word_vectors.detach()).classifier
        return norms(classifiers)[:, 0] > self.thresholds.least_content

    def classes(self, word_vectors: Tensor) -> Tensor:
        """[word]: the facet that its classifier reads most."""
        classifiers = self.lexicon.meanings(word_vectors.detach()).classifier
        return self.lexicon.facet_norms(classifiers).argmax(1)

    def hear(self, batch: ModelInput, *, by_pattern: bool = False, by_class: bool = False) -> Heard:
        """Groups are equal sentences or, `by_pattern`, those that differ only in content words.

        `by_class`, a word can take the place only of one that reads the same facet.
        """
        meanings, mask = self.lexicon.meanings(batch.word_vectors), batch.word_mask
        content = self.is_content(batch.word_vectors)[batch.word_index] & mask
        classes = self.classes(batch.word_vectors)[batch.word_index] if by_class else 0
        keys = torch.where(content & by_pattern, -1 - classes, (batch.word_index + 1) * mask)
        _, first, group = np.unique(keys.cpu(), axis=0, return_index=True, return_inverse=True)
        heard = batch.word_index.new_tensor(first)
        vectors = functional.embedding(batch.word_index[heard], meanings.context)
        cues, gaps = self.router(vectors, mask[heard], content[heard])
        scenes = FeaturedScenes(batch, self.lexicon, self.lexicon.features(batch.events))
        words = self._words(batch, meanings, scenes, cues, batch.word_index.new_tensor(group))
        lengths = mask.sum(1).cpu().numpy()
        return Heard(meanings, group, lengths, content.cpu().numpy(), cues, gaps, words, scenes)

    def read(
        self, word_vectors: Tensor, words: Tensor, word_mask: Tensor
    ) -> tuple[Tensor, Gaps, Quantifying]:
        """Sentences without scenes: [batch, word] the content words, and what decides a reading."""
        meanings = self.lexicon.meanings(word_vectors)
        content = self.is_content(word_vectors)[words] & word_mask
        cues, gaps = self.router(functional.embedding(words, meanings.context), word_mask, content)
        return content, gaps, _quantifying(meanings, cues.quantifiers, words)

    def answer_words(self, batch: ModelInput, heard: Heard) -> Tensor:
        """[batch, answer_word, region]: what would be answered if the region were the referent."""
        if batch.answer_vectors is None:
            return heard.words.logits[:, :0]
        meanings = self.lexicon.meanings(batch.answer_vectors)
        fits = self.lexicon.classify(meanings, heard.scenes.features).sigmoid()[batch.scene_index]
        fits = fits * heard.of_sentences(heard.cues.answer_words).softmax(1)[..., None] + _SUREST
        return fits / fits.sum(1, keepdim=True)

    def _words(
        self,
        batch: ModelInput,
        meanings: Meanings,
        scenes: FeaturedScenes,
        cues: Cues,
        group: Tensor,
    ) -> Words:
        lexicon, features = self.lexicon, scenes.features
        cells = batch.scene_index[:, None] * len(batch.word_vectors) + batch.word_index

        def on_own_scene(table: Tensor) -> Tensor:
            """[scene, spelling, region] -> [batch, word, region]"""
            return table.flatten(0, 1).index_select(0, cells.flatten()).view(*cells.shape, -1)

        reads = batch.word_mask
        if not self.training:
            reliance = norms(meanings.classifier)[:, 0]
            reads = reads & (reliance > self.thresholds.least_reliance)[batch.word_index]
        respects = (cues.facets + 1).sigmoid().repeat_interleave(LIKENESSES, dim=-1)[group]
        of_relation, of_sentence = respects.chunk(2, dim=-1)
        likeness = batch.at_words(_LOGIT_SCALE * meanings.likeness) * batch.word_mask[..., None]
        said = _quantifying(meanings, cues.quantifiers.index_select(0, group), batch.word_index)
        return Words(
            logits=on_own_scene(lexicon.classify(meanings, features)),
            reads=reads,
            order_key=on_own_scene(lexicon.keys(meanings.order_key, features)),
            place=said.place,
            terms=Terms(
                relation_key=on_own_scene(lexicon.keys(meanings.relation_key, features)),
                likeness=likeness * of_relation,
                relation_offsets=batch.at_words(_OFFSET_SCALE * meanings.relation_offsets),
                numeral=said.numeral,
                fraction=said.fraction,
                cues=said.cues,
            ),
            compared=likeness * of_sentence,
        )

    def _likeliest(self, batch: ModelInput) -> tuple[ModelOutput, Heard, Execution]:
        heard, rows = self.hear(batch), np.arange(len(batch.word_mask))
        forest, phrases = heard.phrases(rows, self.router.draw(heard.gaps)[heard.group, 0])
        decisions = Decisions(outright=True, exhaustive=self.exhaustive)
        execution = Execution(forest, rows, phrases, heard.scenes, decisions)
        referents, kinds = execution.referents, heard.of_sentences(heard.cues.kinds)
        of_number, of_attribute = kinds[:, 2:, None].log_softmax(1).unbind(1)
        referent = the_one(referents, outright=True)
        words = (self.answer_words(batch, heard) * referent[:, None]).sum(-1)
        sizes = batch.region_mask.sum(1)[batch.scene_index, None]
        numbers = (counts(referents) + _SUREST).log() + of_number
        too_many = torch.arange(numbers.shape[1], device=sizes.device) > sizes
        output = ModelOutput(
            sentence_logits=execution.truths.logit(_SUREST),
            candidate_logits=referents.logit(_SUREST**2).clamp(max=-np.log(_SUREST)),
            answer_logits=torch.cat(
                [words.log() + of_attribute, numbers.masked_fill(too_many, RULED_OUT)], dim=1
            ),
            kind_logits=torch.cat([kinds[:, :2], kinds[:, 2:].logsumexp(1, keepdim=True)], dim=1),
        )
        return output, heard, execution


def _quantifying(meanings: Meanings, in_context: Tensor, words: Tensor) -> Quantifying:
    own_cues = in_context.new_zeros(len(meanings.sides), CUE_COUNT)
    own_cues[:, cue_columns(Operator.COMPARE)] = meanings.sides
    own = (meanings.numeral, meanings.fraction, own_cues, meanings.place)
    said = Quantifying(*(functional.embedding(words, _LOGIT_SCALE * part) for part in own))
    return said._replace(cues=_CUE_SCALE * in_context + said.cues)
