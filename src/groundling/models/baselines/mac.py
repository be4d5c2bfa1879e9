"""The MAC network (Hudson and Manning, 2018), with events as its knowledge base."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.files.limits import MAX_REGIONS
from groundling.models.baselines.parts import (
    HIDDEN_SIZE,
    Answerer,
    Baseline,
    SentenceEncoder,
    attend,
    for_sentences,
    mlp,
    region_encoder,
)
from groundling.runtime.interface import ModelInput, ModelOutput, Sizes

_CELLS = 3


class Mac(Baseline):
    """Each cell attends to words (control), then to regions (read), and updates a memory (write).

    The cells share their weights, but for each one's own view of the sentence. With `answers`,
    a classifier over the answer words and the counts reads the last memory. With `holders`, each
    region also sees its holder and the sum of what it holds.
    """

    steps = 9200
    learning_rate = 1e-3

    def __init__(self, sizes: Sizes, *, answers: bool = False, holders: bool = False) -> None:
        super().__init__()
        size = HIDDEN_SIZE
        self.read = SentenceEncoder(sizes.word)
        self.regions = region_encoder(sizes.event)
        self.views = nn.Linear(size, _CELLS * size)
        self.from_control = nn.Linear(size, size, bias=False)
        self.first_memory = nn.Parameter(torch.zeros(size))
        self.from_memory = nn.Linear(size, size)
        self.keys = nn.Linear(size, 2 * size)
        self.interaction = nn.Linear(size, size, bias=False)
        self.relevance = nn.Linear(size, size)
        self.write = nn.Linear(3 * size, size)
        self.answer = Answerer(2 * size)
        choices = sizes.answer_words + MAX_REGIONS + 1
        self.classify = mlp(2 * size, 2 * size, choices) if answers else None
        self.kinds = nn.Linear(size, 3) if answers else None
        self.from_family = mlp(3 * size, 2 * size, size) if holders else None

    def forward(self, batch: ModelInput) -> ModelOutput:
        words, sentence = self.read(batch)
        by_scene = self.regions(batch.events)
        if self.from_family is not None:
            by_scene = by_scene + self.from_family(_with_family(by_scene, batch.parents))
        regions, mask = for_sentences(batch, by_scene), for_sentences(batch, batch.region_mask)
        keys, direct = for_sentences(batch, self.keys(by_scene)).chunk(2, dim=-1)
        scale = HIDDEN_SIZE**-0.5
        control, memory = sentence, self.first_memory.expand_as(sentence)
        for view in self.views(sentence).chunk(_CELLS, dim=-1):
            query = (view + self.from_control(control)) * scale
            control = attend((words * query[:, None]).sum(-1), batch.word_mask, words)

            related = self.interaction(keys * self.from_memory(memory)[:, None])
            wanted = self.relevance(control)
            logits = (functional.elu(related + direct) * wanted[:, None]).sum(-1) * scale
            retrieved = attend(logits, mask, regions)

            memory = self.write(torch.cat([memory, retrieved, retrieved * wanted], dim=-1))
        state = torch.cat([sentence, memory], dim=-1)
        output: ModelOutput = self.answer(state, regions, mask, logits)
        if self.classify is None or self.kinds is None:
            return output
        answers = self.classify(state).log_softmax(1)
        return replace(output, answer_logits=answers, kind_logits=self.kinds(sentence))


def _with_family(regions: Tensor, parents: Tensor | None) -> Tensor:
    """[scene, region, 3 * feature]: each region, its holder, and the sum of what it holds."""
    if parents is None:
        return functional.pad(regions, (0, 2 * regions.shape[-1]))
    places = torch.arange(parents.shape[1], device=parents.device)
    held_by = (parents[..., None] == places).to(regions.dtype)  # [scene, region, holder]
    return torch.cat([regions, held_by @ regions, held_by.transpose(1, 2) @ regions], dim=-1)
