from itertools import groupby, product

import pytest
import torch

from groundling.models.nes.games.candidates import Candidates, denied
from groundling.models.nes.games.chart import Chart
from groundling.models.nes.games.objective import omission_loss
from groundling.models.nes.games.readings import Heard

CERTAIN = 30.0
PLAIN = Candidates(*[torch.tensor([[True, True, True, False]])] * 2, None)
HOLDERS = Candidates(
    torch.tensor([[True, True, False, False, False]]),
    torch.tensor([[False, False, True, True, True]]),
    torch.tensor([[0, 1, 0, 0, 1]]),
)


def heard_at_random(candidates, words, padding=0, seed=0):
    random = torch.Generator().manual_seed(words + 100 * seed)
    fits = torch.rand(1, words, candidates.mask.shape[1], generator=random, dtype=torch.float64)
    cuts, *signs = 2 * torch.randn(3, 1, words, generator=random, dtype=torch.float64)
    cuts[:, -1] = CERTAIN

    def padded(values, value):
        return torch.cat([values, values.new_full((1, padding, *values.shape[2:]), value)], dim=1)

    reads = padded(torch.ones(1, words, dtype=torch.bool), False)
    signs = (padded(logits, -CERTAIN) for logits in signs)
    return Heard(padded(fits.log(), 0), reads, padded(cuts, CERTAIN), *signs, candidates)


def every_reading(heard):
    """Its probability, the words that it denies, and what it makes of each candidate."""
    mask = heard.candidates.mask[0]
    cuts, denials = heard.cuts[0, :-1].sigmoid(), heard.denials[0].sigmoid()
    for ends in product([0, 1], repeat=len(cuts)):
        number = [sum(ends[:word]) for word in range(len(denials))]
        phrases = [list(words) for _, words in groupby(range(len(denials)), number.__getitem__)]
        for signs in product([0, 1], repeat=len(phrases)):
            chance, belief = torch.where(torch.tensor(ends) > 0, cuts, 1 - cuts).prod(), 1
            for words, is_denied, was_denied in zip(phrases, signs, (0, *signs), strict=False):
                carries = was_denied * heard.carries[0, words].sigmoid()
                affirmed = ((1 - denials[words]) * (1 - carries)).prod()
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
    chart = Chart(heard_at_random(candidates, words, padding))
    choices, is_denied = chart.choices(), chart.denied_words()
    shares = (beliefs / beliefs.sum()).tolist()
    assert choices.exp()[candidates.mask].tolist() == pytest.approx(shares, abs=1e-5)
    expected = sum(chance * signs for chance, signs, _ in readings)
    torch.testing.assert_close(is_denied[0, :words], expected)


@pytest.mark.parametrize("candidates", [PLAIN, HOLDERS])
def test_an_answer_is_the_favourites_best_reading_if_that_picks_it(candidates):
    regions, agreeing, mended = candidates.mask[0].nonzero()[:, 0], 0, 0
    for seed in range(40):
        readings = list(every_reading(heard_at_random(candidates, 4, seed=seed)))
        favourite = sum(chance * belief for chance, _, belief in readings).argmax()
        _, signs, belief = max(readings, key=lambda one: one[0] * one[2][favourite])
        reading = Chart(heard_at_random(candidates, 4, 2, seed)).likeliest()
        shares = reading.log_fits[0, regions].softmax(0)
        if belief.argmax() == favourite:
            agreeing += 1
            torch.testing.assert_close(shares, belief / belief.sum())
            assert reading.is_denied[0, reading.phrase[0, :4]].tolist() == signs.bool().tolist()
        else:
            mended += int(shares.argmax() == favourite)
    assert 0 < mended == 40 - agreeing


def said(candidates, *words):
    """Each word is its fits, and its logits for a cut, a denial and carrying one on."""
    fits, *gates = (torch.tensor([part], dtype=torch.float) for part in zip(*words, strict=True))
    return Chart(Heard(fits.log(), (fits < 1).any(-1), *gates, candidates)).likeliest()


def test_a_denial_rules_out_the_best_fit_of_its_whole_phrase():
    green, not_, dark = [0.9, 0.9, 0.01, 1], [1.0] * 4, [0.3, 0.001, 0.9, 1]
    words = (green, 5, -5, -5), (not_, -5, 5, -5), (dark, -5, -5, -5), (green, CERTAIN, -5, -5)
    reading = said(PLAIN, *words)
    assert reading.phrase.tolist() == [[0, 1, 1, 1]]
    assert reading.log_fits[0].exp().tolist() == pytest.approx([0.05, 0.9, 0.01, 0], abs=0.03)


@pytest.mark.parametrize(("denial", "denied", "best"), [(5, [True, True], 2), (-5, [False] * 2, 0)])
def test_a_word_can_carry_a_denial_on_without_making_one(denial, denied, best):
    pink, gray = [0.9, 0.01, 0.01, 1], [0.1, 0.9, 0.01, 1]
    reading = said(PLAIN, (pink, 5, denial, -5), (gray, CERTAIN, -5, 5))
    assert reading.is_denied.tolist() == [denied] and reading.log_fits.argmax() == best


@pytest.mark.parametrize(
    ("green", "phrases"), [([0.01, 0.9, 0.1], [0, 1]), ([0.9, 0.01, 0.01], [0, 0])]
)
def test_the_scene_settles_whether_two_words_are_about_one_thing(green, phrases):
    blue = [1, 1, 0.9, 0.01, 0.3]
    reading = said(HOLDERS, (blue, -1, -9, -9), ([1, 1, *green], CERTAIN, -9, -9))
    assert reading.phrase.tolist() == [phrases] and reading.log_fits.argmax() == 0


def test_a_holder_fits_if_anything_in_it_does():
    said = HOLDERS.said(torch.tensor([[[1, 1, 0.5, 0.2, 0.3]]]).log())
    assert said.exp()[0, 0].tolist() == pytest.approx([0.6, 0.3, 0, 0, 0])


def test_omission_favours_a_word_that_fits_its_own_target_alone():
    own, usual = torch.tensor([1.0, 1, 0]), torch.tensor([1, 1 / 3, 2 / 3])
    of_everything, of_its_own, of_the_others = omission_loss(own, usual).tolist()
    assert of_everything == 0 and of_its_own < -1 and of_the_others > 3
