"""A reading cuts a message into phrases, and denies some. Training weighs every reading."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.games.candidates import Candidates, denied
from groundling.runtime.probabilities import RULED_OUT

_LONGEST_PHRASE = 8
"""In training, which then takes time in proportion to the words."""


@dataclass(frozen=True)
class Heard:
    """A batch up to the choice of a reading."""

    log_fits: Tensor  # [batch, word, region]
    reads: Tensor  # [batch, word]: false for padding, and for a word that describes nothing
    cuts: Tensor  # [batch, word]: the logit that a phrase ends with it
    denials: Tensor  # [batch, word]: the logit that it denies its phrase
    candidates: Candidates


@dataclass(frozen=True)
class Reading:
    """Every choice made outright. There is room for as many phrases as words."""

    heard: Heard
    phrase: Tensor  # [batch, word]
    is_denied: Tensor  # [batch, phrase]
    of_things: Tensor  # [batch, phrase, region]: the log fit of all its words together
    said: Tensor  # [batch, phrase, region]: each candidate's log fit, before any denial
    log_fits: Tensor  # [batch, region]: of the whole message

    @classmethod
    def of(cls, heard: Heard) -> "Reading":
        ends = (heard.cuts > 0).long()
        phrase = ends.cumsum(1) - ends

        def has_any(words: Tensor) -> Tensor:
            return torch.zeros_like(phrase).scatter_add(1, phrase, words.long()) > 0

        by_region = phrase[..., None].expand_as(heard.log_fits)
        of_things = torch.zeros_like(heard.log_fits).scatter_add(1, by_region, heard.log_fits)
        said, has_meaning = heard.candidates.said(of_things), has_any(heard.reads)
        is_denied = has_any(heard.denials > 0) & has_meaning
        each = torch.where(is_denied[..., None], denied(said), said) * has_meaning[..., None]
        log_fits = each.sum(1).masked_fill(~heard.candidates.mask, RULED_OUT)
        return cls(heard, phrase, is_denied, of_things, said, log_fits)


def over_all_readings(heard: Heard) -> tuple[Tensor, Tensor]:
    """[batch, region] the log probability of each choice, and [batch, word] that a word is denied.

    Each phrase spreads the same belief over the candidates, so that no reading gains by having
    fewer phrases or easier ones. Tensors here are [batch, first word, length, ...].
    """
    mask, words = heard.candidates.mask, heard.cuts.shape[1]
    goes_on = functional.logsigmoid(-heard.cuts)
    ends = functional.logsigmoid(heard.cuts)
    log_chances = _summed(goes_on) + _following(ends - goes_on)
    affirmed = _summed(functional.logsigmoid(-heard.denials)).clamp(max=-1e-6)
    log_denied = (-affirmed.expm1()).log()

    def spread(log_fits: Tensor) -> Tensor:
        shares = log_fits.masked_fill(~mask[:, None], RULED_OUT).log_softmax(-1)
        return (shares + mask.sum(1).log()[:, None, None]).view(*affirmed.shape, -1)

    said = heard.candidates.said(_summed(heard.log_fits).flatten(1, 2))
    phrases = log_chances[..., None] + torch.logaddexp(
        affirmed[..., None] + spread(said), log_denied[..., None] + spread(denied(said))
    )
    rest = torch.zeros_like(phrases[:, 0])  # [batch, length, region]: of the words after a phrase
    for first in phrases.unbind(1)[::-1]:
        rest = torch.cat([(first + rest).logsumexp(1, keepdim=True), rest[:, :-1]], dim=1)

    begins = functional.pad(ends[:, :-1], (1, 0))
    reaches = (begins[..., None] + log_chances + log_denied).exp().flip(2).cumsum(2).flip(2)
    by_offset = [
        functional.pad(own, (at, 0))[:, :words] for at, own in enumerate(reaches.unbind(2))
    ]
    return rest[:, 0].masked_fill(~mask, RULED_OUT).log_softmax(1), torch.stack(by_offset).sum(0)


def _following(by_word: Tensor) -> Tensor:
    """[batch, word, ...] -> [batch, first word, length, ...]: the last word's, or else 0."""
    longest = min(_LONGEST_PHRASE, by_word.shape[1])
    padded = torch.cat([by_word, torch.zeros_like(by_word[:, : longest - 1])], dim=1)
    return torch.stack([padded[:, at : at + by_word.shape[1]] for at in range(longest)], dim=2)


def _summed(by_word: Tensor) -> Tensor:
    return _following(by_word).cumsum(2)
