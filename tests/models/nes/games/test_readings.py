from itertools import groupby, product

import pytest
import torch

from groundling.models.nes.games.candidates import Candidates, denied
from groundling.models.nes.games.objective import omission_loss
from groundling.models.nes.games.readings import Heard, Reading, over_all_readings

CERTAIN = 30.0
PLAIN = Candidates(*[torch.tensor([[True, True, True, False]])] * 2, None)
HOLDERS = Candidates(
    torch.tensor([[True, True, False, False, False]]),
    torch.tensor([[False, False, True, True, True]]),
    torch.tensor([[0, 1, 0, 0, 1]]),
)


def heard_at_random(candidates, words, padding=0):
    random = torch.Generator().manual_seed(words)
    fits = torch.rand(1, words, candidates.mask.shape[1], generator=random, dtype=torch.float64)
    cuts, denials = 2 * torch.randn(2, 1, words, generator=random, dtype=torch.float64)
    cuts[:, -1] = CERTAIN

    def padded(values, value):
        return torch.cat([values, values.new_full((1, padding, *values.shape[2:]), value)], dim=1)

    reads = padded(torch.ones(1, words, dtype=torch.bool), False)
    return Heard(
        padded(fits.log(), 0), reads, padded(cuts, CERTAIN), padded(denials, -CERTAIN), candidates
    )


def every_reading(heard):
    """Its probability, the words that it denies, and what it makes of each candidate."""
    mask = heard.candidates.mask[0]
    cuts, denials = heard.cuts[0, :-1].sigmoid(), heard.denials[0].sigmoid()
    for ends in product([0, 1], repeat=len(cuts)):
        number = [sum(ends[:word]) for word in range(len(denials))]
        phrases = [list(words) for _, words in groupby(range(len(denials)), number.__getitem__)]
        for signs in product([0, 1], repeat=len(phrases)):
            chance, belief = torch.where(torch.tensor(ends) > 0, cuts, 1 - cuts).prod(), 1
            for words, is_denied in zip(phrases, signs, strict=True):
                affirmed = (1 - denials[words]).prod()
                chance = chance * (1 - affirmed if is_denied else affirmed)
                said = heard.candidates.said(heard.log_fits[:, words].sum(1, keepdim=True))[0, 0]
                fits = (denied(said) if is_denied else said).exp()[mask]
                belief = belief * fits / fits.mean()
            yield chance, torch.tensor([signs[one] for one in number]), belief


@pytest.mark.parametrize("candidates", [PLAIN, HOLDERS])
@pytest.mark.parametrize(("words", "padding"), [(1, 0), (2, 0), (3, 9), (5, 1)])
def test_training_weighs_every_reading(candidates, words, padding):
    readings = list(every_reading(heard_at_random(candidates, words)))
    beliefs = sum(chance * belief for chance, _, belief in readings)
    choices, is_denied = over_all_readings(heard_at_random(candidates, words, padding))
    shares = (beliefs / beliefs.sum()).tolist()
    assert choices.exp()[candidates.mask].tolist() == pytest.approx(shares, abs=1e-5)
    expected = sum(chance * signs for chance, signs, _ in readings)
    torch.testing.assert_close(is_denied[0, :words], expected)


def test_a_denial_rules_out_the_best_fit_of_its_whole_phrase():
    green, not_, dark = [0.9, 0.9, 0.01, 1], [1.0] * 4, [0.3, 0.001, 0.9, 1]
    heard = Heard(
        torch.tensor([[green, not_, dark, green]]).log(),
        reads=torch.tensor([[True, False, True, True]]),
        cuts=torch.tensor([[1.0, -1, -1, CERTAIN]]),
        denials=torch.tensor([[-1.0, 1, -1, -1]]),
        candidates=PLAIN,
    )
    reading = Reading.of(heard)
    assert reading.phrase.tolist() == [[0, 1, 1, 1]]
    assert reading.log_fits[0].exp().tolist() == pytest.approx([0.05, 0.9, 0.01, 0], abs=0.03)


def test_a_holder_fits_if_anything_in_it_does():
    said = HOLDERS.said(torch.tensor([[[1, 1, 0.5, 0.2, 0.3]]]).log())
    assert said.exp()[0, 0].tolist() == pytest.approx([0.6, 0.3, 0, 0, 0])


def test_omission_favours_a_word_that_fits_its_own_target_alone():
    own, usual = torch.tensor([1.0, 1, 0]), torch.tensor([1, 1 / 3, 2 / 3])
    of_everything, of_its_own, of_the_others = omission_loss(own, usual).tolist()
    assert of_everything == 0 and of_its_own < -1 and of_the_others > 3
