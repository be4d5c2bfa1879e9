"""How the paper's model can mean "not red", where it sticks, and that it learns it."""

import random

import pytest
import torch
from torch.nn import functional

from groundling import Example, Grounder, Scene
from groundling.models.nes.conjunctive.paper import PaperNes
from groundling.models.nes.paper_training.penalties import routing_penalty, silence
from groundling.models.nes.settings import Settings
from groundling.runtime.interface import Facet, ModelInput, Sizes

RED, GREEN = 1.0, -1.0
# How much of the variable "red" has in each of its two slots. The background has the rest.
PLAIN, MIXED, MOVED, SILENT = (1, 0), (0.5, 0), (0, 1), (0, 0)
# Hidden units, as the weights on the two slots, a bias, and the weight in the output.
ZIGZAG = [(0, 0, 1, -1), (1, 0, 1, 4), (1, 0, 0.5, -6), (1, 0, -0.5, 6)]
"""Of the first slot: -1 at -1, 1 at -0.5, -1 at 0.5, and 1 at 1."""
DIFFERENCE = [(1, -1, 0, 1), (-1, 1, 0, -1)]


class ByHand(PaperNes):
    """The one word "red", which reads the one feature redness: plainly, and then negated."""

    def __init__(self, units, negated):
        super().__init__(Sizes(1, (Facet("redness", 1),)), Settings(variables=1), len(units))
        first, second, bias, output = torch.tensor(units, dtype=torch.float).T
        shares = torch.tensor([PLAIN, negated], dtype=torch.float).clamp(1e-6, 1 - 1e-6)
        self.routing_logits = torch.nn.Parameter(torch.stack([shares, 1 - shares], -1).log())
        with torch.no_grad():
            self.from_slots.weight[:, 0] = torch.cat([first, second])
            self.from_word.weight.zero_()
            self.from_word.bias.copy_(bias)
            self.output.weight[0] = 6 * output
            self.output.bias.zero_()

    def routing(self, batch):
        return self.routing_logits.softmax(-1).repeat_interleave(2, 0)[:, None]

    def logits(self, red=RED, green=GREEN):
        """Of "red" on a red and on a green thing, and then of "not red"."""
        word, events = torch.zeros(4, 1, dtype=torch.long), torch.tensor([[[red]], [[green]]])
        scenes = torch.tensor([0, 1, 0, 1])
        batch = ModelInput(torch.ones(1, 1), word, word == 0, events, word[:2] == 0, scenes)
        return self(batch).sentence_logits


TRUTH = torch.tensor([1.0, 0, 0, 1])


@pytest.mark.parametrize(("units", "negated"), [(ZIGZAG, MIXED), (DIFFERENCE, MOVED)])
def test_a_routing_can_reverse_a_word_and_training_keeps_it_so(units, negated):
    model = ByHand(units, negated)
    assert torch.allclose(model.eval().logits().sigmoid(), TRUTH, atol=0.01)
    optimiser = torch.optim.Adam(model.train().parameters(), lr=PaperNes.learning_rate)
    for _ in range(60):
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(model.logits(), TRUTH).backward()
        optimiser.step()
    assert torch.allclose(model.eval().logits().sigmoid(), TRUTH, atol=0.01)


def test_a_mixture_with_the_background_takes_a_faint_colour_for_a_negation():
    assert (ByHand(ZIGZAG, MIXED).logits(0.5, -0.5)[:2] > 0).tolist() == [False, True]
    assert torch.equal(ByHand(DIFFERENCE, MOVED).logits(0.5, -0.5) > 0, TRUTH > 0)


def test_only_the_penalty_leads_back_from_the_background_alone():
    model = ByHand(DIFFERENCE, SILENT)
    functional.binary_cross_entropy_with_logits(model.logits()[2:], TRUTH[2:]).backward()
    assert model.routing_logits.grad.abs().max() < 1e-4
    assert model.from_slots.weight.grad.abs().max() < 1e-4
    plain, negated = silence(model.routing_logits.softmax(-1))
    (gradient,) = torch.autograd.grad(negated, model.routing_logits)
    assert plain == 0 and (gradient[1, :, 0] < -0.4).all()


def test_training_ends_on_the_papers_own_loss():
    torch.manual_seed(0)
    routing, mask = (9 * torch.randn(3, 5, 2, 3)).softmax(-1), torch.ones(3, 5, dtype=torch.bool)
    assert routing_penalty(routing, mask, 0.5, ()) > 0
    assert routing_penalty(routing, mask, 0.85, ()) == 0
    assert routing_penalty(routing, mask, 0.5, ("plasticity", "position-prior")) == 0


def negations(count, seed):
    """In invented words, with the negation last."""
    rng, colours = random.Random(seed), ["ki", "mo", "zu"]
    for _ in range(count):
        actual, named, negated = rng.choice(colours), rng.choice(colours), rng.random() < 0.4
        named = actual if rng.random() < 0.25 else named
        scene = Scene(objects=[{"paint": f"p{colours.index(actual)}", "size": rng.random()}])
        yield Example(scene, f"ta {named}" + " ne" * negated, label=(actual == named) != negated)


def test_the_papers_model_learns_to_negate():
    config = {"steps": 200, "batch_size": 32, "attempts": 1}
    grounder = Grounder.train(negations(500, 0), model="nes-paper", config=config)
    # Reading past the negation gets 60% right.
    assert grounder.evaluate(negations(100, 1)).accuracy > 0.85
