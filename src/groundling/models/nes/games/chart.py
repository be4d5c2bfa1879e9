"""Weighs every reading of a message at once, by dynamic programming over its phrases."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.games.candidates import denied
from groundling.models.nes.games.readings import Heard, Reading
from groundling.runtime.probabilities import RULED_OUT

_LONGEST_PHRASE = 8
"""With a limit, a chart takes time in proportion to the words."""
_CONTRASTS = (0.25, 0.5, 1.0, 2.0, 4.0)
_AMPLE_BELIEF, _DISCOUNT = math.log(3), 0.9
"""In a crowd, a misreading that singles one thing out would outweigh any doubt of it."""


class Chart:
    """Every phrase that a reading could have. A `sign` is 0 for affirmed and 1 for denied.

    Each phrase spreads the same belief over the candidates, so that no reading gains by having
    fewer phrases or easier ones.
    """

    def __init__(self, heard: Heard) -> None:
        self._heard, mask = heard, heard.candidates.mask
        goes_on, ends = functional.logsigmoid(-heard.cuts), functional.logsigmoid(heard.cuts)
        spans = _summed(goes_on) + _following(ends - goes_on)
        plain = functional.logsigmoid(-heard.denials)
        after_either = torch.stack([plain, plain + functional.logsigmoid(-heard.carries)], dim=-1)
        affirmed = _summed(after_either).clamp(max=-1e-6)
        signs = torch.stack([affirmed, (-affirmed.expm1()).log()], dim=-1)
        self._priors = spans[..., None, None] + signs  # [batch, first, length, sign before, sign]

        said = heard.candidates.said(_summed(heard.log_fits).flatten(1, 2))
        fits = torch.stack([said, denied(said)], dim=2).masked_fill(~mask[:, None, None], RULED_OUT)
        beliefs = fits.log_softmax(-1) + mask.sum(1).log()[:, None, None, None]
        # [batch, first, length, sign, region]
        self._beliefs = beliefs.unflatten(1, spans.shape[1:])

    def choices(self) -> Tensor:
        """[batch, region]: the log probability of each choice, over all the readings."""
        return self._choices(self._beliefs)

    def _choices(self, all_beliefs: Tensor) -> Tensor:
        rest = torch.zeros_like(all_beliefs[:, 0])  # of the words after each phrase
        for priors, beliefs in _last_to_first(self._priors, all_beliefs):
            whole = (priors[..., None] + (beliefs + rest)[:, :, None]).logsumexp((1, 3))
            rest = torch.cat([whole[:, None], rest[:, :-1]], dim=1)
        return rest[:, 0, 0].masked_fill(~self._heard.candidates.mask, RULED_OUT).log_softmax(1)

    @torch.no_grad()
    def denied_words(self) -> Tensor:
        """[batch, word]: the probability that it is in a denied phrase, by the words alone."""
        rows, words, longest = self._priors.shape[:3]
        begins = self._priors.new_zeros(rows, words + longest + 1, 2)  # by the sign before
        begins[:, 0, 0] = 1
        is_denied = torch.zeros_like(begins[..., 0])
        for first, priors in enumerate(self._priors.exp().unbind(1)):
            chances = (begins[:, first, None, :, None] * priors).sum(2)  # [batch, length, sign]
            begins[:, first + 1 : first + 1 + longest] += chances
            is_denied[:, first : first + longest] += chances[..., 1].flip(1).cumsum(1).flip(1)
        return is_denied[:, :words].clamp(max=1)

    def likeliest(self) -> Reading:
        """A likely reading that picks the candidate which all the readings together favour.

        Words alone cannot tell "blue green" as one colour from two, but the scene can.
        """
        capped = self._beliefs - _DISCOUNT * (self._beliefs - _AMPLE_BELIEF).relu()
        choices = self._choices(capped)
        leaders = choices.topk(min(2, choices.shape[1])).indices
        beliefs = capped.take_along_dim(leaders[:, None, None, None], -1)
        own, lead = beliefs[..., 0], beliefs[..., 0] - beliefs[..., -1]
        ends, denies = _best_path(self._priors, own)
        reading = Reading.of(self._heard, ends, denies)
        # The favourite's own best reading may suit its rival better still.
        for contrast in _CONTRASTS:
            differs = reading.log_fits.argmax(1) != leaders[:, 0]
            if not differs.any():
                break
            sharper = (own + contrast * lead)[differs]
            ends[differs], denies[differs] = _best_path(self._priors[differs], sharper)
            reading = Reading.of(self._heard, ends, denies)
        return reading


def _best_path(priors: Tensor, beliefs: Tensor) -> tuple[Tensor, Tensor]:
    """[batch, word]: whether a phrase ends with it, and whether it is in a denied one."""
    rest, best_phrases = torch.zeros_like(beliefs[:, 0]), []
    for own_priors, own_beliefs in _last_to_first(priors, beliefs):
        scores = own_priors + (own_beliefs + rest)[:, :, None]
        best, phrase = scores.transpose(1, 2).flatten(2).max(2)  # [batch, sign before]
        rest = torch.cat([best[:, None], rest[:, :-1]], dim=1)
        best_phrases.append(phrase)
    left = sign = torch.zeros_like(best_phrases[0][:, :1])
    ends, signs = [], []
    for phrases in reversed(best_phrases):
        new = phrases.gather(1, sign)
        left, sign = torch.where(left > 0, left - 1, new // 2), torch.where(left > 0, sign, new % 2)
        ends.append(left == 0)
        signs.append(sign > 0)
    return torch.cat(ends, dim=1), torch.cat(signs, dim=1)


def _last_to_first(*tables: Tensor) -> list[tuple[Tensor, ...]]:
    """Their parts for each first word."""
    return [*zip(*(table.unbind(1) for table in tables), strict=True)][::-1]


def _following(by_word: Tensor) -> Tensor:
    """[batch, word, ...] -> [batch, first word, length, ...]: the last word's, or else 0."""
    longest = min(_LONGEST_PHRASE, by_word.shape[1])
    padded = torch.cat([by_word, torch.zeros_like(by_word[:, : longest - 1])], dim=1)
    return torch.stack([padded[:, at : at + by_word.shape[1]] for at in range(longest)], dim=2)


def _summed(by_word: Tensor) -> Tensor:
    return _following(by_word).cumsum(2)
