"""The listener: a message is cut into phrases, and a candidate must suit every one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from torch import Tensor
from torch.nn import functional

from groundling.models.nes.games.candidates import Candidates
from groundling.models.nes.games.chart import Chart
from groundling.models.nes.games.explaining import explain
from groundling.models.nes.games.lexicon import Lexicon, Meanings
from groundling.models.nes.games.readings import Heard, Reading
from groundling.models.nes.settings import Thresholds
from groundling.runtime.explanation import Asked, Explanation
from groundling.runtime.interface import ExplainingModel, ModelInput, ModelOutput, Sizes
from groundling.runtime.probabilities import VACANCY, logit_of

_CUT_PRIOR = -1.5
_CERTAIN = 30.0


class Listener(ExplainingModel):
    learning_rate = 3e-3
    weight_decay = 0.0

    def __init__(self, sizes: Sizes, thresholds: Thresholds, *, pretrained: bool) -> None:
        super().__init__()
        self.thresholds = thresholds
        self.lexicon = Lexicon(sizes.facets, sizes.word, pretrained=pretrained)

    def forward(self, batch: ModelInput) -> ModelOutput:
        return _output(self._likeliest(batch))

    def explain(self, batch: ModelInput) -> tuple[ModelOutput, Callable[[Asked], Explanation]]:
        reading = self._likeliest(batch)
        return _output(reading), partial(explain, reading)

    def word_scores(self, word_vector: Tensor, events: Tensor) -> Tensor | None:
        meanings = self.lexicon.meanings(word_vector[None])
        if not self._reads(meanings):
            return None
        return self.lexicon.classify(meanings, self.lexicon.features(events))[0].sigmoid()

    def features(self, batch: ModelInput) -> Tensor:
        """By scene. Held things are not rivals of one another, so their apartness says nothing."""
        return self.lexicon.features(
            batch.events, None if batch.only_holders else batch.region_mask
        )

    def hear(self, batch: ModelInput, meanings: Meanings, features: Tensor) -> Heard:
        """`meanings` are by spelling, and `features` by scene."""
        words, mask = Meanings(*map(batch.at_words, meanings)), batch.word_mask
        candidates = Candidates.of(batch, self.progress)
        features = features.index_select(0, batch.scene_index)
        things = functional.normalize(candidates.things.to(features), p=1, dim=1)
        shifts = self.lexicon.shifts(words, (things[:, None] @ features)[:, 0])
        logits = self.lexicon.classify(words, features) - shifts[..., None]
        reads = mask if self.training else mask & batch.at_words(self._reads(meanings))
        cuts = _CUT_PRIOR + words.cut_after + words.cut_before.roll(-1, 1)
        goes_on = functional.pad(mask[:, 1:], (0, 1))
        return Heard(
            log_fits=functional.logsigmoid(logits) * reads[..., None],
            reads=reads,
            cuts=cuts.where(goes_on, _CERTAIN),
            denials=words.denial.where(mask, -_CERTAIN),
            carries=words.carry.where(mask, -_CERTAIN),
            candidates=candidates,
        )

    def _likeliest(self, batch: ModelInput) -> Reading:
        meanings = self.lexicon.meanings(batch.word_vectors)
        heard = self.hear(batch, meanings, self.features(batch))
        return Chart(_settled(heard)).likeliest()

    def _reads(self, meanings: Meanings) -> Tensor:
        sizes: Tensor = meanings.classifier.norm(dim=-1)
        return sizes > self.thresholds.least_reliance


def _settled(heard: Heard) -> Heard:
    """Some doubt of "not red" would favour the one red thing over each of several others.

    "Or" is mostly met after "not", and so leans to denying too. It does only the surer of its jobs.
    """
    only_carries = heard.carries > heard.denials.clamp(min=0)
    denials = heard.denials.where(heard.denials < 0, _CERTAIN).where(~only_carries, -_CERTAIN)
    return replace(heard, denials=denials, carries=heard.carries.where(heard.carries < 0, _CERTAIN))


def _output(reading: Reading) -> ModelOutput:
    fits = logit_of(reading.log_fits)
    return ModelOutput(fits.amax(1).clamp(min=VACANCY), fits)
