"""How well a noun of the sentence matches a box's class name."""

import copy
from collections.abc import Container, Iterable, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache

import regex

from groundling.encoders.text.tokens import fold
from groundling.models.english.glossary import Meaning, Nouns

Spelling = tuple[str, ...]

_CAMEL_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")
_PART = regex.compile(r"[\p{L}\p{M}']+|\p{N}+")
_LONGEST_NAME = 5
_SHORTEST_TYPO = 4
# Two invented words a letter apart may well be two classes, unless they are long.
_SHORTEST_TYPO_OF_A_NEW_WORD = 6
_REMEMBERED = 100_000
_PLAIN = Meaning()


class Match(IntEnum):
    """In each scene, a noun picks out the boxes with the best match that any has."""

    NONE = 0
    AKIN = 1  # no match, but the best guess: "cup" for a glass
    BLANK = 2  # the name says nothing, so only the picture can tell
    BROADER = 3  # "woman" for a person, if she looks like one
    TYPO = 4
    PASSES = 5  # "worker" for a person
    MEANT = 6  # a synonym, a narrower kind, initials, or part of the name
    SPELT = 7


@lru_cache(_REMEMBERED)
def spelling_of(text: str) -> Spelling:
    """The runs of letters and of digits, whatever the case and the separators."""
    return tuple(_PART.findall(fold(_CAMEL_HUMP.sub(" ", text))))


def shared_start(word: str, other: str) -> int:
    """How many letters both begin with."""
    differing = (at for at, (one, two) in enumerate(zip(word, other, strict=False)) if one != two)
    return next(differing, min(len(word), len(other)))


def is_typo(word: str, other: str) -> bool:
    """Whether one letter is added, dropped or changed, or two neighbours are swapped."""
    start = shared_start(word, other)
    one, two = word[start:], other[start:]
    end = shared_start(one[::-1], two[::-1])
    one, two = one[: len(one) - end], two[: len(two) - end]
    return max(len(one), len(two)) == 1 or (len(one) == 2 and one == two[::-1])


def corrected(word: str, known: Iterable[str]) -> list[str]:
    """The known words that this one may be a slip for."""
    if len(word) < _SHORTEST_TYPO or not word.isalpha():
        return []
    near = (other for other in known if abs(len(other) - len(word)) < 2 and other[0] == word[0])
    return [other for other in near if len(other) >= _SHORTEST_TYPO and is_typo(word, other)]


class Names:
    """`dictionary` holds real words, which are never taken for slips."""

    def __init__(self, nouns: Nouns, dictionary: Container[str]) -> None:
        self._nouns, self._dictionary = nouns, dictionary
        self._kinds = {"".join(spelling_of(noun)): own for noun, own in nouns.kinds.items()}
        self._learned: Mapping[str, Meaning] = {}
        self._known_match = lru_cache(_REMEMBERED)(self._match)
        self._known_naming = lru_cache(_REMEMBERED)(self._naming_words)
        self._forms = lru_cache(_REMEMBERED)(self._forms_of)

    def knowing(self, learned: Mapping[str, Meaning]) -> "Names":
        names = copy.copy(self)
        names._learned = learned
        return names

    def learned_word(self, noun: Spelling) -> str | None:
        """The user's word that this is a form of."""
        return next((w for w in self._learned if len(noun) == 1 and self.are_forms(w, *noun)), None)

    def meaning(self, said: str | None) -> Meaning:
        """An empty one, unless this is a form of a user's word."""
        return self._learned.get(self.learned_word((said,)) or "", _PLAIN) if said else _PLAIN

    def are_forms(self, word: str, other: str) -> bool:
        return not self._forms((word,)).isdisjoint(self._forms((other,)))

    def match(self, noun: Spelling, name: str) -> Match:
        if (word := self.learned_word(noun)) is None or self._is_spelt(noun, name):
            return self._known_match(noun, name)
        if (meaning := self._learned[word]).look:
            return Match.BLANK
        is_meant = any(self._is_spelt(spelling_of(one), name) for one in meaning.names)
        return Match.SPELT if is_meant else Match.NONE

    def naming_words(self, words: tuple[str, ...], name: str) -> int:
        """A bit for each word of a sentence that helps to spell the name, or to mean it."""
        own = (i for i, word in enumerate(words) if self.learned_word((word,)))
        learned = sum(1 << i for i in own if self.match(words[i : i + 1], name) == Match.SPELT)
        return self._known_naming(words, name, True) | learned

    def spelling_words(self, words: tuple[str, ...], name: str) -> int:
        return self._known_naming(words, name, False)

    def kinds(self, spelling: Spelling) -> set[str]:
        return {kind for form in self._forms(spelling) for kind in self._kinds.get(form, ())}

    def is_known(self, noun: Spelling) -> bool:
        """Whether it is made of real words, or is a slip for a known noun."""
        real = all(self._is_real(word) or word.isdecimal() for word in noun)
        return real or bool(self.learned_word(noun) or self.kinds(noun) or self._corrections(noun))

    def usual(self, noun: Spelling) -> str:
        """The noun in the singular, where it is known."""
        forms = self._forms(noun[-1:])
        known = [form for form in forms if "".join([*noun[:-1], form]) in self._kinds]
        return " ".join([*noun[:-1], min(known, key=len)] if known else noun)

    def kin(self, noun: Spelling) -> list[str]:
        """The noun's kinds, and all that are broader or narrower."""
        kinds, broader = self.kinds(noun), self._nouns.broader
        narrower = [kind for kind in broader if kinds & self._above({kind}, broader)]
        return [*kinds, *self._above(kinds, broader), *narrower]

    def denied(self, name: str) -> Spelling:
        """What a name such as "no-helmet" says is missing. Empty for any other name."""
        words = spelling_of(name)
        rest = tuple(word for word in words if word not in self._nouns.denials)
        return rest if rest != words else ()

    def _naming_words(self, words: tuple[str, ...], name: str, or_mean: bool) -> int:
        bits, is_denial = 0, bool(self.denied(name))
        for start in range(len(words)):
            for end in range(start + 1, min(start + _LONGEST_NAME, len(words)) + 1):
                run = words[start:end]
                if not (run[0][0].isalnum() and run[-1][0].isalnum()):
                    continue
                # "No helmet" is the logic's to read, and only "no-helmet" is the name.
                if is_denial and len(run) > 1 and all(word[0].isalnum() for word in run):
                    continue
                noun = spelling_of(" ".join(run))
                if self._is_spelt(noun, name) or (or_mean and self._is_meant(noun, name)):
                    bits |= (1 << end) - (1 << start)
        return bits

    def _is_meant(self, noun: Spelling, name: str) -> bool:
        words = _without_numbers(spelling_of(name))
        is_slip = len(noun) <= len(words) and self._is_slip(noun, words)
        return is_slip or self._is_kind(noun, words)

    def _match(self, noun: Spelling, name: str) -> Match:
        words = _without_numbers(spelling_of(name))
        if self._is_spelt(noun, name):
            return Match.SPELT
        if not words or " ".join(words) in self._nouns.blanks:
            return Match.BLANK
        if self.denied(name) or self.denied(" ".join(noun)):
            missing, wanted = self.denied(name), self.denied(" ".join(noun))
            both = missing and wanted and self._match(wanted, " ".join(missing)) >= Match.TYPO
            return Match.MEANT if both else Match.NONE
        if _without_numbers(noun) != noun:
            return Match.NONE
        if self._is_kind(noun, words) or self._is_part(noun, words) or self._is_short(noun, words):
            return Match.MEANT
        own = self._kinds_of_name(words)
        if own & self._above(self.kinds(noun), self._nouns.passes_for):
            return Match.PASSES
        if self._is_slip(noun, words):
            return Match.TYPO
        return self._distant_match(noun, name, own)

    def _distant_match(self, noun: Spelling, name: str, own: set[str]) -> Match:
        kinds, broader = self.kinds(noun), self._nouns.broader
        for correction in self._corrections(noun):
            if (match := self._known_match((correction,), name)) > Match.BLANK:
                return min(match, Match.TYPO)
        narrows = len(noun) > 1 and not kinds and self._known_match(noun[1:], name) > Match.BLANK
        if narrows or own & self._above(kinds, broader):
            return Match.BROADER
        parents = [{up for kind in one for up in broader.get(kind, ())} for one in (kinds, own)]
        words = [
            {form for w in one for form in self._forms((w,))} for one in (noun, spelling_of(name))
        ]
        return Match.AKIN if set.intersection(*parents) or set.intersection(*words) else Match.NONE

    def _is_spelt(self, noun: Spelling, name: str) -> bool:
        words = spelling_of(name)
        forms = self._forms(words) | self._forms(_without_numbers(words))
        return bool(noun) and not forms.isdisjoint(self._forms(noun))

    def _is_kind(self, noun: Spelling, name: Spelling) -> bool:
        kinds = self.kinds(noun)
        if not kinds or any(word in self._nouns.denials for word in name):
            return False
        own = self._kinds_of_name(_without_numbers(name))
        return not kinds.isdisjoint(own | self._above(own, self._nouns.broader))

    def _is_part(self, noun: Spelling, name: Spelling) -> bool:
        """A rook is part of "white-rook". A dog is not of "hot dog", nor a car of "car door"."""
        if self.kinds(name):
            return False
        found = [[i for i, part in enumerate(name) if self._is_spelt((w,), part)] for w in noun]
        if not all(found):
            return False
        after = name[max(max(places) for places in found) + 1 :]
        return not any(self.kinds((word,)) for word in after)

    def _is_short(self, noun: Spelling, name: Spelling) -> bool:
        """Whether either is the other's initials."""
        return any(
            len(long) > 2 and "".join(word[0] for word in long) in self._forms(short)
            for long, short in ((noun, name), (name, noun))
        )

    def _is_slip(self, noun: Spelling, name: Spelling) -> bool:
        real = [all(map(self._is_real, one)) or bool(self.kinds(one)) for one in (noun, name)]
        shortest = _SHORTEST_TYPO if any(real) else _SHORTEST_TYPO_OF_A_NEW_WORD
        return not all(real) and any(
            max(len(one), len(other)) >= shortest and one[0] == other[0] and is_typo(one, other)
            for one in self._forms(noun)
            for other in self._forms(name)
        )

    def _corrections(self, noun: Spelling) -> list[str]:
        if all(map(self._is_real, noun)) or self.kinds(noun):
            return []
        known = [*self._kinds, *self._nouns.singulars]
        return [other for form in sorted(self._forms(noun)) for other in corrected(form, known)]

    def _is_real(self, word: str) -> bool:
        return any(form in self._dictionary for form in self._forms((word,)))

    def _kinds_of_name(self, name: Spelling) -> set[str]:
        """Those of its longest known ending, or else of its first word, as in "rook_white"."""
        endings = [*(name[start:] for start in range(len(name))), name[:1]]
        return next((kinds for ending in endings if (kinds := self.kinds(ending))), set())

    def _above(self, kinds: set[str], parents: dict[str, tuple[str, ...]]) -> set[str]:
        found: set[str] = set()
        while kinds := {up for kind in kinds for up in parents.get(kind, ())} - found:
            found |= kinds
        return found

    def _forms_of(self, words: Sequence[str]) -> frozenset[str]:
        """The words run together, as they stand and with each singular that the last may have."""
        if not words:
            return frozenset()
        *first, last = words
        lasts = {last, self._nouns.singulars.get(last, last)}
        # One letter is too short a stem for a change of ending: "pen" is no plural of "pan".
        for ending, singular in self._nouns.endings:
            if last.endswith(ending) and len(last) > len(ending) + bool(singular):
                lasts.add(last.removesuffix(ending) + singular)
        return frozenset("".join([*first, one]) for one in lasts)


def _without_numbers(words: Spelling) -> Spelling:
    return tuple(word for word in words if not word.isdecimal())
