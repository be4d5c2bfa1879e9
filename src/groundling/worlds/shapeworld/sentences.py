"""Choosing what to say about a scene.

Statements come in pairs about one scene: a true one, and a false one of the same form that
differs only in which colours and shapes it names. So neither the text alone nor the scene alone
predicts the label.
"""

from collections import Counter
from collections.abc import Iterator, Sequence, Sized
from itertools import permutations
from random import Random
from typing import NamedTuple

from groundling.worlds.shapeworld.geometry import Entity
from groundling.worlds.shapeworld.options import ShapeWorldOptions
from groundling.worlds.shapeworld.truth import Meaning, Phrase, World
from groundling.worlds.shapeworld.vocabulary import COLORS, RELATIONS, SHAPES, Kind, Pair, Relation

_COLOR_NAMES = tuple(COLORS)
_NEAR_MISS_SHARE = 0.68
_NEGATED_SHARE = 0.4
_TRIES = 4
_FALSE_TRIES = 6
REFERENT_SHARES = {"none": 0.25, "one": 0.45, "several": 0.3}


class Statement(NamedTuple):
    """A meaning with its label or, for a referring phrase, its referents."""

    kind: Kind
    meaning: Meaning
    label: bool | None = None
    referents: Sequence[int] | None = None


class _Topic(NamedTuple):
    """A kind of sentence with its first relation. Topics take turns, so all are equally common."""

    kind: Kind
    relation: Relation | None


class SentenceSampler:
    """Samples statements scene after scene, keeping kinds, relations and near misses in share.

    With `about`, every statement names one of those pairs.
    """

    def __init__(self, options: ShapeWorldOptions, rng: Random, about: Sequence[Pair]) -> None:
        self._options = options
        self._rng = rng
        self._about = about
        relations = [relation for relation in RELATIONS if relation.family in options.relations]
        self._links = [relation for relation in relations if relation.family != "proximity"]
        choices: dict[Kind, Sequence[Relation | None]] = {
            "existential": [None],
            "relational": relations,
            "chain": self._links,
            "referring": [None, *relations],
        }
        self._cost: dict[_Topic, float] = {}
        for kind in options.kinds:
            for relation in choices[kind]:
                self._cost[_Topic(kind, relation)] = len(choices[kind])
        if "referring" in options.kinds:  # half are plain
            self._cost.update({_Topic("referring", r): 2 * len(relations) for r in relations})
            self._cost[_Topic("referring", None)] = 2
        self._spent = dict.fromkeys(self._cost, 0.0)
        self._near_miss_debt: dict[_Topic, float] = dict.fromkeys(self._cost, 0.0)
        self._referent_counts: Counter[str] = Counter()

    def sample(self, world: World) -> list[Statement]:
        """As many distinct statements as the options ask for, or fewer if the scene has no more."""
        wanted = self._options.sentences
        said: dict[Meaning, Statement] = {}
        topics = [topic for topic in self._cost if _places(topic) <= len(world.entities)]
        self._rng.shuffle(topics)
        witnesses: dict[Relation | None, list[tuple[Entity, ...]]] = {}
        exhausted: list[_Topic] = []
        second_chances = 2
        while len(said) < wanted and topics:
            topic = min(topics, key=self._spent.__getitem__)
            if topic.relation not in witnesses:
                witnesses[topic.relation] = _witnesses(world, topic.relation)
            statements = self._speak(world, topic, witnesses[topic.relation], said)
            if not statements:
                topics.remove(topic)
                exhausted.append(topic)
                if not topics and second_chances:
                    topics, exhausted, second_chances = exhausted, [], second_chances - 1
            self._rng.shuffle(statements)
            for statement in statements[: wanted - len(said)]:
                said[statement.meaning] = statement
                self._spent[topic] += self._cost[topic]
        return self._rng.sample(list(said.values()), len(said))

    def _speak(
        self,
        world: World,
        topic: _Topic,
        witnesses: Sequence[tuple[Entity, ...]],
        said: dict[Meaning, Statement],
    ) -> list[Statement]:
        for objects, meaning in self._descriptions(world, topic, witnesses):
            if meaning in said:
                continue
            if topic.kind == "referring":
                statement = self._refer(world, meaning, objects)
                if statement and statement.meaning not in said:
                    self._referent_counts[referent_class(statement.referents or ())] += 1
                    return [statement]
            elif world.truth(meaning):
                false = self._falsify(world, topic, meaning, objects, said)
                if false:
                    kind = topic.kind
                    return [Statement(kind, meaning, True), Statement(kind, false, False)]
        return []

    def _descriptions(
        self, world: World, topic: _Topic, witnesses: Sequence[tuple[Entity, ...]]
    ) -> Iterator[tuple[tuple[Entity, ...], Meaning]]:
        """A few tries at objects that the topic's relation holds of, with words that fit them."""
        rng = self._rng
        if self._about and topic.kind != "chain":
            witnesses = [objects for objects in witnesses if any(map(self._is_held_out, objects))]
        for _ in range(_TRIES if witnesses else 0):
            objects = rng.choice(witnesses)
            relations: tuple[Relation, ...] = (topic.relation,) if topic.relation else ()
            if topic.kind == "chain":
                onward = [
                    (relation, last)
                    for relation in rng.sample(self._links, min(len(self._links), 2))
                    for last in world.entities
                    if last not in objects and world.holds([relation], (objects[1], last))
                ]
                if not onward:
                    continue
                link, last = rng.choice(onward)
                objects, relations = (*objects, last), (*relations, link)
            held_out = [entity for entity in objects if self._is_held_out(entity)]
            if self._about and not held_out:
                continue
            in_full = rng.choice(held_out) if held_out else None
            phrases = tuple(self._describe(world, e, in_full=e is in_full) for e in objects)
            yield objects, Meaning(phrases, relations)

    def _describe(self, world: World, entity: Entity, *, in_full: bool) -> Phrase:
        roll = 0.0 if in_full else self._rng.random()
        shape = entity.shape if roll < 0.75 else None
        if 0.5 <= roll < 0.75:
            return Phrase(None, shape)
        if self._options.negation and self._rng.random() < _NEGATED_SHARE:
            return Phrase(self._other(world, "color", entity.color), shape, negated=True)
        return Phrase(entity.color, shape)

    def _other(self, world: World, attribute: str, value: str) -> str:
        """Another colour or shape, usually one that the scene has."""
        present = [other for e in world.entities if (other := getattr(e, attribute)) != value]
        if present and self._rng.random() < 0.6:
            return str(self._rng.choice(present))
        names = _COLOR_NAMES if attribute == "color" else SHAPES
        return self._rng.choice([name for name in names if name != value])

    def _falsify(
        self,
        world: World,
        topic: _Topic,
        true: Meaning,
        objects: tuple[Entity, ...],
        said: dict[Meaning, Statement],
    ) -> Meaning | None:
        """A false meaning of the same form. It is a near miss whenever those are behind."""
        # One word cannot be a near miss, nor can anything about a lone object.
        can_be_near = len(world.entities) > 1 and (len(objects) > 1 or all(true.phrases[0][:2]))
        must_be_near = can_be_near and self._near_miss_debt[topic] > 0
        form = _form(true)
        for _ in range(_FALSE_TRIES):
            if must_be_near and len(objects) > 1:
                false = self._rearrange(world, true, objects)
            else:
                false = self._misdescribe(world, true, objects)
            near = is_near_miss(world, false)
            if (
                (near or not must_be_near)
                and false not in said
                and _form(false) == form
                and self._is_on_topic(world, false)
                and world.truth(false) is False
            ):
                self._near_miss_debt[topic] += (_NEAR_MISS_SHARE - near) * can_be_near
                return false
        return None

    def _rearrange(self, world: World, meaning: Meaning, objects: tuple[Entity, ...]) -> Meaning:
        """Describe other objects of the scene, or the same ones in each other's places."""
        rng = self._rng
        place = rng.randrange(len(objects))
        newcomer = rng.choice(objects if rng.random() < 0.4 else world.entities)
        moved = [objects[place] if entity is newcomer else entity for entity in objects]
        moved[place] = newcomer
        phrases = []
        for phrase, old, new in zip(meaning.phrases, objects, moved, strict=True):
            if new is not old:
                color = self._other(world, "color", new.color) if phrase.negated else new.color
                phrase = Phrase(phrase.color and color, phrase.shape and new.shape, phrase.negated)
            phrases.append(phrase)
        return Meaning(tuple(phrases), meaning.relations)

    def _misdescribe(self, world: World, meaning: Meaning, objects: tuple[Entity, ...]) -> Meaning:
        """Make one word wrong for its object, and change it wherever else it occurs."""
        rng = self._rng
        place = rng.randrange(len(objects))
        color, shape, negated = meaning.phrases[place]
        if len(self._about) > 1 and len(objects) == 1 and not negated:
            return Meaning((Phrase(*rng.choice(self._about)),))
        if color and (shape is None or rng.random() < (0.8 if negated else 0.5)):
            change = {
                color: objects[place].color if negated else self._other(world, "color", color)
            }
        else:
            assert shape is not None
            change = {shape: self._other(world, "shape", shape)}
        phrases = tuple(
            Phrase(
                change.get(p.color or "", p.color), change.get(p.shape or "", p.shape), p.negated
            )
            for p in meaning.phrases
        )
        return Meaning(phrases, meaning.relations)

    def _refer(
        self, world: World, meaning: Meaning, objects: tuple[Entity, ...]
    ) -> Statement | None:
        """The meaning, or a changed one, whichever has the number of referents most wanted."""
        change = self._rearrange if len(objects) > 1 and self._rng.random() < 0.7 else None
        changed = (change or self._misdescribe)(world, meaning, objects)
        total = self._referent_counts.total()
        best, best_excess = None, 0.02 * total + self._options.sentences
        for candidate in (meaning, changed):
            referents = world.referents(candidate)
            if referents is not None and self._is_on_topic(world, candidate):
                name = referent_class(referents)
                excess = self._referent_counts[name] - total * REFERENT_SHARES[name]
                # Some options make several referents rare, so only "none" is held to its share.
                if excess < best_excess or (best is None and name != "none"):
                    best, best_excess = Statement("referring", candidate, None, referents), excess
        return best

    def _is_held_out(self, entity: Entity) -> bool:
        return (entity.color, entity.shape) in self._about

    def _is_on_topic(self, world: World, meaning: Meaning) -> bool:
        if not self._about:
            return True
        # A lone phrase that names a present pair cannot be false. It names an absent held-out
        # pair instead or, if there is no other, gets one word of the pair wrong.
        if len(meaning.phrases) == 1 and not meaning.phrases[0].negated:
            return meaning.phrases[0][:2] in self._about or len(self._about) == 1
        return any(
            phrase.shape == entity.shape and (phrase.negated or phrase.color == entity.color)
            for entity in filter(self._is_held_out, world.entities)
            for phrase in meaning.phrases
        )


def tags(world: World, statement: Statement) -> list[str]:
    meaning = statement.meaning
    found: list[str] = [statement.kind, *dict.fromkeys(r.name for r in meaning.relations)]
    if any(phrase.negated for phrase in meaning.phrases):
        found.append("negation")
    if statement.referents is not None:
        found.append(f"referents-{referent_class(statement.referents)}")
    elif not statement.label and is_near_miss(world, meaning):
        found.append("near-miss")
    return found


def is_near_miss(world: World, meaning: Meaning) -> bool:
    """Whether every noun phrase is present or, for a lone phrase, each of its two attributes."""
    if len(meaning.phrases) > 1:
        return all(map(world.matches, meaning.phrases))
    color, shape, negated = meaning.phrases[0]
    return bool(
        color
        and shape
        and world.matches(Phrase(color, None, negated))
        and world.matches(Phrase(None, shape))
    )


def referent_class(referents: Sized) -> str:
    return ("none", "one", "several")[min(len(referents), 2)]


def _places(topic: _Topic) -> int:
    if topic.relation is None:
        return 1
    return 3 if topic.kind == "chain" or topic.relation.family == "proximity" else 2


def _witnesses(world: World, relation: Relation | None) -> list[tuple[Entity, ...]]:
    if relation is None:
        return [(entity,) for entity in world.entities]
    places, relations = 3 if relation.family == "proximity" else 2, (relation,)
    return [
        group for group in permutations(world.entities, places) if world.holds(relations, group)
    ]


def _form(meaning: Meaning) -> list[int]:
    """Which of the colour and shape words repeat each other."""
    words = [word for phrase in meaning.phrases for word in phrase[:2]]
    return [words.index(word) for word in words]
