"""The glossary of a new ready model, from the generator's stock and sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from groundling.encoders.siglip import SIGLIP
from groundling.models.english.glossary import Glossary, Looks, Nouns
from groundling.models.english.names import shared_start
from groundling.models.english.training.reading_lessons import OPEN_ROLES, Lesson
from groundling.worlds.english import stock
from groundling.worlds.english.geometry import THREE_PLACE

_SIGLIP_REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
_WEIGHT = 60.0
_SALIENCE = 0.5
_PLAIN_WORDINGS, _RAREST_WORDING = 110, 2e-4


def glossary_of(options: Mapping[str, tuple[str, ...]], lessons: Sequence[Lesson]) -> Glossary:
    taught = {word.text for one in lessons for word in one.words if word.role not in OPEN_ROLES}
    wording = stock.read("looks")["wording"]
    looks = Looks(
        encoder=SIGLIP,
        revision=_SIGLIP_REVISION,
        groups={group: tuple(words) for group, words in stock.look_groups().items()},
        nouns=tuple(stock.name_words("rivals")),
        prompt=wording["prompt"],
        anything=wording["anything"],
        weight=_WEIGHT,
        salience=_SALIENCE,
    )
    return Glossary(
        options=dict(options),
        three_place=THREE_PLACE,
        taught=tuple(sorted(taught)),
        wordings=_wordings(lessons),
        nouns=_nouns(),
        looks=looks,
        nothing=wording["nothing"],
    )


def _wordings(lessons: Sequence[Lesson]) -> tuple[str, ...]:
    """The commonest ways to say each sense, and the commonest words that have none."""
    uses = defaultdict[tuple[str, str | None], Counter[str]](Counter)
    for lesson in lessons:
        words, facts = lesson.words, dict[int, str]()
        for level in ("links", "ranks"):
            for own, chosen in lesson.nodes[level]:
                facts |= dict.fromkeys(own, " ".join(chosen.values()))
        for (role, sense), run in groupby(
            enumerate(words), lambda one: (one[1].role, one[1].sense)
        ):
            places = [place for place, _ in run]
            said = [words[place].text for place in places]
            if role == "other":
                uses[role, None].update(filter(str.isalpha, said))
            elif role not in OPEN_ROLES and all(map(str.isalpha, said)):
                # With the word that follows, which "left of" needs and "above the" does not.
                after = [word.text for word in words[places[-1] + 1 :][:1] if word.role == "other"]
                key = role, sense or (said[0] if role == "ordinal" else facts.get(places[0]))
                uses[key].update({" ".join(said), " ".join(said + after * (role == "link"))})
    kept = (
        wording
        for (role, _), own in sorted(uses.items(), key=lambda one: -one[1].total())
        for wording, count in own.most_common(_PLAIN_WORDINGS if role == "other" else 2)
        if count > len(lessons) * _RAREST_WORDING
    )
    return tuple(dict.fromkeys(kept))


def _nouns() -> Nouns:
    kinds, broader, passes_for = (defaultdict[str, set[str]](set) for _ in range(3))
    for kind in stock.kinds():
        for noun in kind.nouns:
            kinds[noun].add(kind.nouns[0])
        if kind.broader:
            broader[kind.nouns[0]].add(kind.broader)
        if kind.passes_for:
            passes_for[kind.nouns[0]].add(kind.broader)
    irregular = stock.irregular_plurals()
    plurals = [(stock.plural(noun), noun) for noun in {*stock.nouns(), *irregular}]
    owners = [(stock.possessive(noun), noun) for noun in stock.nouns()]
    return Nouns(
        kinds=_sorted(kinds),
        broader=_sorted(broader),
        passes_for=_sorted(passes_for),
        singulars={plural: singular for singular, plural in irregular.items()},
        endings=_endings(plurals + owners),
        denials=tuple(stock.name_words("denials")),
        blanks=tuple(stock.name_words("blanks")),
    )


def _endings(pairs: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """Every change of ending that two nouns share."""
    changes = [(form, noun, shared_start(form, noun)) for form, noun in pairs if form != noun]
    uses = Counter((form[stem:], noun[stem:]) for form, noun, stem in changes)
    common = {change for change, count in uses.items() if count > len(changes) / 4}
    # A rarer addition keeps the letter before it, or "capes" would be the plural of "cap".
    endings = Counter(
        (form[stem - rare :], noun[stem - rare :])
        for form, noun, stem in changes
        for rare in [stem == len(noun) and (form[stem:], "") not in common]
    )
    return tuple(sorted(change for change, count in endings.items() if count > 1))


def _sorted(table: Mapping[str, set[str]]) -> dict[str, tuple[str, ...]]:
    return {key: tuple(sorted(table[key])) for key in sorted(table)}
