"""Slips for the words that the ready model was taught."""

from collections.abc import Container

from groundling.encoders.text.vocabulary import Vocabulary
from groundling.models.english.glossary import Glossary
from groundling.models.english.names import corrected


def stem_of(word: str) -> str:
    """What stands before an apostrophe."""
    return word.partition("'")[0]


class Respellings:
    """Contains the taught words, and whatever is a slip for one and no word itself."""

    def __init__(self, glossary: Glossary, dictionary: Container[str]) -> None:
        self._taught, self._dictionary = dict.fromkeys(glossary.taught), dictionary
        self._others = [word for own in glossary.looks.groups.values() for word in own]
        self._others += glossary.nouns.kinds

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.meant(word) in self._taught

    def meant(self, word: str) -> str:
        if word in self._dictionary:
            return word
        if (stem := stem_of(word)) in self._dictionary:
            return stem
        return next(iter(corrected(word, [*self._others, *self._taught])), word)


class RespeltVocabulary(Vocabulary):
    def __init__(self, words: tuple[str, ...], glossary: Glossary) -> None:
        super().__init__(words, ())
        self._respellings = Respellings(glossary, self)

    def rows(self, word: str) -> list[int]:
        return super().rows(self._respellings.meant(word))
