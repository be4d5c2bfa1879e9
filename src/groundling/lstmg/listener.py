"""The paper's network: it sees a scene, hears a sentence, and gives the meaning as predicates."""

from dataclasses import dataclass

import numpy as np

from groundling.lstmg import kernel
from groundling.lstmg.config import Config
from groundling.lstmg.network import Array, Input, Layer, Memory, Network, Output
from groundling.lstmg.sequences import Sequences
from groundling.lstmg.simd import compiled
from groundling.worlds.microworld.intention import Predicate
from groundling.worlds.microworld.sampling import NONE, Trials
from groundling.worlds.microworld.world import World


@dataclass(frozen=True)
class Listener:
    world: World
    config: Config
    network: Network

    @classmethod
    def untrained(cls, world: World, config: Config, seed: int) -> "Listener":
        probability = config.connection_probability
        network = Network(_layers(world, config), connection_probability=probability, seed=seed)
        if config.visual_wiring == "by-attribute":
            _wire_by_attribute(network, world, config.visual.initial_scale, seed)
        return cls(world, config, network)

    def encode(self, trials: Trials) -> Sequences:
        """One step for each object, phoneme and predicate, and one of zeros to end the stream."""
        language, network = self.world.language, self.network
        features, inventory = language.features, language.inventory
        sounds = [language.pronounce(word) for word in language.words]
        lengths = np.array([len(symbols) for symbols in sounds])
        present = [[name in inventory[s] for name in features] for own in sounds for s in own]
        off = -1.0 if self.config.phoneme_coding == "signed" else 0.0

        steps = np.append(lengths, 0)[trials.words].sum(axis=1) + 1
        steps += (trials.order != NONE).sum(axis=1) + (trials.predicates[..., 0] != NONE).sum(
            axis=1
        )
        total = steps.sum()
        sequences = Sequences(
            starts=np.append(0, steps.cumsum()),
            inputs=np.zeros((total, network["scene"].size + len(features)), network.dtype),
            targets=np.zeros((total, network["intention"].size), network.dtype),
            has_target=np.zeros(total, bool),
            firing=np.zeros(total, np.int64),
        )
        first_units = np.cumsum([0, *(len(words) for words in language.values)])
        phonemes = np.where(present, 1.0, off).astype(network.dtype)
        first_phonemes = np.append(0, lengths.cumsum())
        _encode(trials, first_units, phonemes, first_phonemes, self._firing(), sequences)
        return sequences

    def respond(self, sequences: Sequences) -> Array:
        """The outputs at the steps with a target. The network is fed only its own outputs."""
        rounded = self.config.teacher_forcing
        outputs = kernel.run(self.network, sequences, feedback="rounded" if rounded else "output")
        return np.asarray(outputs[sequences.has_target])

    def parse(self, trials: Trials) -> list[list[Predicate]]:
        """Each trial's predicates, up to the first step that names none."""
        # Placeholders keep the network answering for long enough. It never reads its targets.
        placeholders = np.zeros_like(trials.predicates)
        outputs = self.respond(self.encode(trials._replace(predicates=placeholders)))
        names = self.world.language.predicates
        streams: list[list[Predicate]] = []
        for steps in outputs.reshape(len(placeholders), -1, outputs.shape[1]):
            streams.append([])
            for units in steps:
                if not units[: len(names)].max() > 0.5:
                    break
                sets = (units[len(names) :] > 0.5).reshape(2, -1)
                first, second = (tuple(np.flatnonzero(own).tolist()) for own in sets)
                name = names[units[: len(names)].argmax()]
                related = bool(second) or name in self.world.language.relations
                streams[-1].append(Predicate(name, (first, second) if related else (first,)))
        return streams

    def _firing(self) -> tuple[int, int, int]:
        """Which layers fire while the network sees, hears and answers."""
        firing = self.network.firing
        if self.config.schedule == "continuous":
            return firing(), firing(), firing()
        hearing = firing("lexical", "phrasal")
        if self.config.schedule == "listening":
            hearing |= firing("integration")
        return firing("visual"), hearing, firing("integration", "intention")


def _wire_by_attribute(network: Network, world: World, scale: float, seed: int) -> None:
    """Each visual cell reads the identifiers and one attribute: size, colour or shape.

    A cell that reads several can learn to shut on a combination that training never shows, and
    the novel object is then not remembered at all.
    """
    weights, mask = network.weights["visual.forward"], network.masks["visual.forward"]
    counts = [len(words) for words in world.language.values]
    attribute_of_cell = np.arange(mask.shape[1]) % len(counts)
    mask[:] = True
    mask[..., : sum(counts)] = attribute_of_cell[:, None] == np.repeat(range(len(counts)), counts)
    weights[:] = np.random.default_rng([seed, 1]).uniform(-scale, scale, mask.shape) * mask


def _layers(world: World, config: Config) -> list[Layer]:
    def memory(name: str, *sources: str) -> Memory:
        settings = getattr(config, name).model_dump()
        return Memory(name, settings.pop("cells"), sources, **settings)

    language = world.language
    return [
        Input("scene", sum(map(len, language.values)) + world.max_objects),
        Input("speech", len(language.features)),
        memory("visual", "scene"),
        memory("lexical", "speech"),
        memory("phrasal", "lexical"),
        memory("integration", "visual", "phrasal", "intention"),
        Output(
            "intention",
            len(language.predicates) + 2 * world.max_objects,
            ("integration",),
            config.output_scale,
            config.output_rate_factor,
        ),
    ]


@compiled
def _encode(
    trials: Trials,
    first_units: Array,
    phonemes: Array,
    first_phonemes: Array,
    stages: tuple[int, int, int],
    sequences: Sequences,
) -> None:
    starts, inputs, targets, has_target, firing = sequences
    objects, order, words, predicates, _ = trials
    identifiers = order.shape[1]
    first_feature = first_units[-1] + identifiers
    first_argument = targets.shape[1] - 2 * identifiers
    for trial in range(len(order)):
        step = starts[trial]
        for identifier in order[trial]:
            if identifier != NONE:
                for attribute in range(3):
                    inputs[step, first_units[attribute] + objects[trial, identifier, attribute]] = 1
                inputs[step, first_units[-1] + identifier] = 1
                firing[step] = stages[0]
                step += 1
        for word in words[trial]:
            if word != NONE:
                for phoneme in range(first_phonemes[word], first_phonemes[word + 1]):
                    for feature in range(phonemes.shape[1]):
                        inputs[step, first_feature + feature] = phonemes[phoneme, feature]
                    firing[step] = stages[1]
                    step += 1
        firing[step : starts[trial + 1]] = stages[2]
        has_target[step : starts[trial + 1]] = True
        for position in range(starts[trial + 1] - step - 1):
            targets[step + position, predicates[trial, position, 0]] = 1
            arguments = (
                predicates[trial, position, 1] | predicates[trial, position, 2] << identifiers
            )
            for unit in range(2 * identifiers):
                targets[step + position, first_argument + unit] = arguments >> unit & 1
