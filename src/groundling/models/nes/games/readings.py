"""A reading cuts a message into phrases, and denies some."""

from dataclasses import dataclass

import torch
from torch import Tensor

from groundling.models.nes.games.candidates import Candidates, denied
from groundling.runtime.probabilities import RULED_OUT


@dataclass(frozen=True)
class Heard:
    """A batch up to the choice of a reading."""

    log_fits: Tensor  # [batch, word, region]
    reads: Tensor  # [batch, word]: false for padding, and for a word that describes nothing
    cuts: Tensor  # [batch, word]: the logit that a phrase ends with it
    denials: Tensor  # [batch, word]: the logit that it denies its phrase
    carries: Tensor  # [batch, word]: the logit that its phrase is denied if the one before is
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
    def of(cls, heard: Heard, ends: Tensor, denies: Tensor) -> "Reading":
        """Both are [batch, word]: whether a phrase ends with the word, and whether it is denied."""
        phrase = ends.cumsum(1) - ends.long()

        def has_any(words: Tensor) -> Tensor:
            return torch.zeros_like(phrase).scatter_add(1, phrase, words.long()) > 0

        by_region = phrase[..., None].expand_as(heard.log_fits)
        of_things = torch.zeros_like(heard.log_fits).scatter_add(1, by_region, heard.log_fits)
        said, has_meaning = heard.candidates.said(of_things), has_any(heard.reads)
        is_denied = has_any(denies) & has_meaning
        each = torch.where(is_denied[..., None], denied(said), said) * has_meaning[..., None]
        log_fits = each.sum(1).masked_fill(~heard.candidates.mask, RULED_OUT)
        return cls(heard, phrase, is_denied, of_things, said, log_fits)
