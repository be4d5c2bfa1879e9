"""Backpropagation through time with Adam, for comparison with the LSTM-g rule."""

import torch

from groundling.lstmg.autograd import Unrolled
from groundling.lstmg.network import Array, Network
from groundling.lstmg.sequences import Feedback, Sequences


class BpttTrainer:
    def __init__(self, network: Network, batch_size: int, feedback: Feedback) -> None:
        self.trials_at_once = batch_size
        self.feedback = feedback
        self.unrolled = Unrolled(network)
        parameters = self.unrolled.parameters
        groups = [
            {
                "params": [parameters[k] for k in parameters if k.rpartition(".")[0] == layer.name],
                "rate_factor": layer.rate_factor,
            }
            for layer in network.trainable
        ]
        self.optimizer = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
        # Adam would make these at its first step, too late for a checkpoint to be restored.
        for values in parameters.values():
            self.optimizer.state[values] = {
                "step": torch.zeros(()),
                "exp_avg": torch.zeros_like(values),
                "exp_avg_sq": torch.zeros_like(values),
            }

    def learn(self, sequences: Sequences, learning_rate: float) -> None:
        logits = self.unrolled.logits(sequences, self.feedback)
        targets = torch.from_numpy(sequences.targets[sequences.has_target])
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            logits, targets, reduction="sum"
        )
        self.optimizer.zero_grad()
        (loss / (len(sequences.starts) - 1)).backward()
        torch.nn.utils.clip_grad_norm_(self.unrolled.parameters.values(), 1.0)
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate * group["rate_factor"]
        self.optimizer.step()

    def state(self) -> dict[str, Array]:
        return {
            f"{key}.{name}": moment.numpy()
            for key, values in self.unrolled.parameters.items()
            for name, moment in self.optimizer.state[values].items()
        }
