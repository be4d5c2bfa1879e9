"""Examples back into trials."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from groundling.data.metadata import read_metadata
from groundling.data.schema import Example
from groundling.errors import GroundlingError, first_problem
from groundling.files.reading import located
from groundling.worlds.microworld.intention import Predicate, as_bits
from groundling.worlds.microworld.language import ATTRIBUTES, Language
from groundling.worlds.microworld.sampling import MAX_PREDICATES, MAX_WORDS, Trials, empty_trials
from groundling.worlds.microworld.world import World, read_object

_LONGEST_SENTENCE = 100


def read_world(data: Path) -> World | None:
    """The micro-world that a dataset came from, if it says."""
    facts = read_metadata(data)
    if facts.get("world") != "microworld":
        return None
    try:
        world = World.model_validate(facts.get("options"))
    except ValidationError as error:
        raise GroundlingError(f"{data}: in dataset.json, {first_problem(error)}") from error
    if world.narrowing:
        raise GroundlingError(
            f"{data}: in this world positions decide the referents, and LSTM-g's visual stream "
            "has none; generate it without --narrowing, or use the model nes"
        )
    return world


def read_trials(examples: Sequence[Example], world: World, *, meanings: bool = True) -> Trials:
    """Without `meanings`, the examples need no intention stream, and the trials have none."""
    longest = max((len((example.text or "").split()) for example in examples), default=0)
    width = min(max(longest, MAX_WORDS), _LONGEST_SENTENCE)
    trials = empty_trials(len(examples), world.max_objects, width)
    for index, example in enumerate(examples):
        with located(example.source or f"example {index + 1}"):
            if meanings:
                predicates = _predicates(example, world.language)
                trials.predicates[index, : len(predicates)] = predicates
                trials.candidates[index] = predicates[0][1]
            objects, words = _objects(example, world), _words(example, world.language)
            trials.objects[index, : len(objects)] = objects
            trials.order[index, : len(objects)] = _order(example, len(objects))
            trials.words[index, : len(words)] = words
    return trials


def _objects(example: Example, world: World) -> list[tuple[int, ...]]:
    objects = example.scene.objects
    if not objects or any(name not in one for one in objects for name in ATTRIBUTES):
        raise GroundlingError("LSTM-g needs `objects`, each with a size, a color and a shape")
    if len(objects) > world.max_objects:
        raise GroundlingError(
            f"the scene has {len(objects)} objects, but the network has identifiers for "
            f"{world.max_objects}; train on a world with a larger --max-objects (at most 6)"
        )
    texts = (" ".join(str(one[name]) for name in ATTRIBUTES) for one in objects)
    return [read_object(text, world.language) for text in texts]


def _order(example: Example, count: int) -> list[int]:
    numbers = list(range(1, count + 1))
    order = example.annotations.get("order", numbers)
    if not isinstance(order, list) or len(order) != count or any(n not in order for n in numbers):
        raise GroundlingError(f"`annotations.order` must list 1 to {count}, each once")
    return [int(number) - 1 for number in order]


def _words(example: Example, language: Language) -> list[int]:
    words, vocabulary = (example.text or "").lower().strip().rstrip(".").split(), language.words
    if not 0 < len(words) <= _LONGEST_SENTENCE:
        raise GroundlingError(f"the sentence must have 1 to {_LONGEST_SENTENCE} words")
    for word in words:
        if word not in vocabulary:
            raise GroundlingError(
                f"the word {word!r} has no pronunciation in this network's language, whose words "
                f"are: {', '.join(vocabulary)}. `generate microworld --words` takes your own"
            )
    return [vocabulary.index(word) for word in words]


def _predicates(example: Example, language: Language) -> list[tuple[int, ...]]:
    written, names = example.annotations.get("intention"), language.predicates
    if not isinstance(written, list) or not 0 < len(written) <= MAX_PREDICATES:
        raise GroundlingError(
            f"LSTM-g needs `annotations.intention`, a list of 1 to {MAX_PREDICATES} predicates; "
            "`groundling generate microworld` writes such rows"
        )
    rows: list[tuple[int, ...]] = []
    for name, arguments in map(Predicate.read, written):
        if name not in names:
            raise GroundlingError(f"unknown predicate {name!r}; use {', '.join(names)}")
        if max(map(max, arguments)) >= (example.scene.region_count or 0):
            raise GroundlingError(f"the predicate {name!r} names an object that the scene lacks")
        rows.append((names.index(name), *map(as_bits, arguments), 0)[:3])
    return rows
