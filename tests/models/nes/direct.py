"""Equations 3 to 8 as the paper writes them: the oracle for tests, and the benchmark's baseline.

Every word's input is built for every assignment, in batched tensor code with no Python loop.
It shares a `PaperNes` model's weights and none of its code. Scenes need a region for each variable.
"""

from functools import cache
from itertools import permutations

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


@cache
def assignments(region_count, variable_count):
    return torch.tensor(list(permutations(range(region_count), variable_count)))


@cache
def bilstm(input_size, hidden_size, dtype):
    return nn.LSTM(input_size, hidden_size, batch_first=True, bidirectional=True, dtype=dtype)


def routing(model, words, word_mask):
    context = model.context
    weights = dict(context.rightward.named_parameters())
    weights |= {f"{name}_reverse": value for name, value in context.leftward.named_parameters()}
    lstm = bilstm(words.shape[-1], context.rightward.hidden_size, words.dtype)
    packed = pack_padded_sequence(words, word_mask.sum(1), batch_first=True, enforce_sorted=False)
    states, _ = torch.func.functional_call(lstm, weights, (packed,))
    states, _ = pad_packed_sequence(states, batch_first=True, total_length=words.shape[1])
    hidden = context.join(states)  # (3)
    return model.route(hidden).unflatten(-1, (model.settings.slots, -1)).softmax(-1)  # (4)


def log_score(model, batch):
    """[batch]: log s*, by equation 8 in training and by equation 7 otherwise."""
    words, word_mask = batch.words, batch.word_mask
    values = batch.events[batch.scene_index]
    chosen = assignments(values.shape[1], model.variable_count)
    possible = batch.region_mask[batch.scene_index][:, chosen].all(-1)
    events = nn.functional.pad(values[:, chosen], (0, 0, 0, 1))  # the background event is last
    routed = torch.einsum("bwsv,bavd->bawsd", routing(model, words, word_mask), events)
    inputs = torch.cat([routed.flatten(3), words[:, None].expand(-1, len(chosen), -1, -1)], dim=-1)
    by_slot = model.from_slots.weight.unflatten(0, (model.settings.slots, -1)).transpose(0, 1)
    first_layer = torch.cat([by_slot.flatten(1), model.from_word.weight], dim=1)
    hidden = nn.functional.linear(inputs, first_layer, model.from_word.bias).relu()
    word_log_scores = nn.functional.logsigmoid(model.output(hidden)[..., 0])  # (5)
    log_scores = (word_log_scores * word_mask[:, None]).sum(-1) / word_mask.sum(-1)[:, None]  # (6)
    if not model.training:
        return log_scores.masked_fill(~possible, -torch.inf).amax(1)  # (7)
    scores, beta = log_scores.exp() * possible, model.settings.beta
    return ((scores ** (beta + 1)).sum(1) / (scores**beta).sum(1)).log()  # (8)
