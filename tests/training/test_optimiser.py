import torch

from groundling.training.optimiser import Optimiser, ParameterGroup, Schedule


def test_a_column_takes_its_own_share_of_each_step():
    layer = torch.nn.Linear(3, 2, bias=False)
    before = layer.weight.detach().clone()
    group = ParameterGroup([layer.weight], paces=torch.tensor([1, 0.25, 0]))
    optimiser = Optimiser(layer, Schedule(1000, 1, 1, learning_rate=0.1, weight_decay=0), [group])
    layer.weight.sum().backward()
    optimiser.step(100)
    torch.testing.assert_close(before - layer.weight, torch.tensor([[0.1, 0.025, 0]] * 2))
