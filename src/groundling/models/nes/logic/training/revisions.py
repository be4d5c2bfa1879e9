"""Changes to the words that no gradient leads to, since the answers are nearly right."""

import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.logic.lexicon import PLACES
from groundling.models.nes.logic.moves import Operator
from groundling.models.nes.logic.training.links import LEAST_SIZE
from groundling.models.nes.logic.training.usage import OFTEN_WRONG, Usage
from groundling.runtime.processes import current_group

_FEWEST_LINKS = 10
_GUESSING = 0.3  # a share of errors
_SAME_WAY = 0.8  # the cosine of two keys
_MOSTLY, _NEARLY_ALL, _LEAST_KEPT = 0.75, 0.9, 0.85


def hand_over_keys(usage: Usage, footholds: Tensor) -> None:
    """A phrase adds up its keys, so "right" can settle in "to", with "left" strong enough to win.

    `footholds` marks the rows of the embedding table that name things, and so get no key.
    """
    for operator, part in ((Operator.RELATE, "relation_key"), (Operator.RANK, "order_key")):
        keys, may_own = getattr(usage.meanings(), part), ~footholds[usage.table_rows]
        usage.change(part, owned_keys(usage.in_links(operator), keys, may_own))


def forget_false_properties(usage: Usage, footholds: Tensor) -> None:
    """A word that became a property, and is still little better than a guess, starts afresh.

    While "not" is true of whatever touches nothing, no reading that negates can win.
    """
    suspects = usage.are_properties & ~footholds[usage.table_rows] & (usage.error_rates > _GUESSING)
    for part in ("classifier", "threshold"):
        usage.change(part, getattr(usage.meanings(), part) * ~suspects[:, None])


def wake_idle_words(usage: Usage) -> None:
    """A word that was made true of everything under the first, poor readings has no gradient."""
    thresholds = usage.meanings().threshold
    usage.change(
        "threshold", thresholds.where(usage.are_properties[:, None], thresholds.clamp(max=0))
    )


def try_as_orders(usage: Usage) -> None:
    """A relation that often goes wrong is copied as an order, which a race can then try.

    "The second leftmost" is nearly "one that has one thing to its left".
    """
    meanings = usage.meanings()
    relations, orders = meanings.relation_key, meanings.order_key
    is_relation = _is_strong(relations) & ~_is_strong(orders)
    tried = is_relation & (usage.error_rates > OFTEN_WRONG)
    usage.change("order_key", relations.where(tried[:, None], orders))


def turn_orders(usage: Usage) -> None:
    """An order that is mostly counted from its back is reversed, and places go to the front."""
    meanings, said = usage.meanings(), usage.in_links(Operator.RANK) > 0
    backwards = _is_strong(meanings.order_key) & (
        2 * said[usage.counted_from_back()].sum(0) > said.sum(0)
    )
    if current_group().agree(backwards.any().item):
        usage.change("order_key", meanings.order_key * torch.where(backwards, -1, 1)[:, None])
        ends = meanings.place.unflatten(1, (2, PLACES))
        usage.change("place", ends.sort(1, descending=True).values.flatten(1))


def turn_relations(usage: Usage, footholds: Tensor) -> None:
    """A relation that is mostly said of "every" thing is reversed, unless it is also counted.

    Without a count, no scene tells "above no circle" from "below every circle". But the first is
    the usual thing to say.
    """
    keys, uses = usage.meanings().relation_key, usage.in_links(Operator.RELATE)
    links, is_named = uses.count_nonzero(0), _is_strong(uses @ keys)
    of_every, of_any = (uses[own & is_named].count_nonzero(0) for own in usage.link_quantifiers())
    backwards = (of_every > _MOSTLY * links) & (of_every + of_any > _NEARLY_ALL * links)
    # With a single relation, a word without a key may well be the word for "every".
    sums = uses[is_named] @ keys
    may_own = _is_strong(keys) | (_are_alike(sums, sums.sum(0)).float().mean() < _NEARLY_ALL)
    owns, usual, _ = _owners(uses, keys, backwards & may_own & ~footholds[usage.table_rows])
    usage.change("relation_key", keys - 2 * usual * owns[:, None])


def owned_keys(uses: Tensor, keys: Tensor, may_own: Tensor) -> Tensor:
    """[word, weight]: new `keys`, if one word for each link of `uses` [link, word] would do."""
    owns, usual, is_judged = _owners(uses, keys, may_own)
    usurps = is_judged & _is_strong(keys) & ~owns
    owned = torch.where(owns[:, None], usual, keys * ~usurps[:, None])
    # Where words do combine, as in "upper left", no one of them will do.
    named = uses[_is_strong(uses @ keys)]
    will_do = _are_alike(named @ owned, named @ keys).float().mean() >= _LEAST_KEPT
    return owned if usurps.any() and will_do else keys


def _owners(uses: Tensor, keys: Tensor, may_own: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each word: whether it owns its links, their usual key, and whether it has enough of them.

    A word can own a link if it mostly goes with links that point that way. Of several such words,
    one that has a key already comes first, and then the one with most links.
    """
    uses = uses[_is_strong(uses @ keys)]
    sums, is_judged = uses @ keys, may_own & (uses.count_nonzero(0) >= _FEWEST_LINKS)
    said = (uses > 0) & is_judged
    usual, suits = torch.zeros_like(keys), torch.zeros_like(said)
    for word in is_judged.nonzero()[:, 0]:
        usual[word] = sums[said[:, word]].median(0).values
        suits[:, word] = said[:, word] & _are_alike(sums, usual[word])
    links = said.sum(0)
    claims = suits * (suits.sum(0) > _MOSTLY * links) * (links + len(sums) * _is_strong(keys))
    wins = claims.argmax(1)[claims.any(1)].bincount(minlength=len(keys))
    return wins > _NEARLY_ALL * suits.sum(0), usual, is_judged


def _is_strong(keys: Tensor) -> Tensor:
    return torch.gt(keys.norm(dim=1), LEAST_SIZE)


def _are_alike(keys: Tensor, others: Tensor) -> Tensor:
    return functional.cosine_similarity(keys, others, dim=-1) > _SAME_WAY
