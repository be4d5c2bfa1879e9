"""Doubts about a text, whatever the scene."""

import difflib
from collections.abc import Iterator, Sequence
from functools import lru_cache

from groundling.inference.questions import Question, question_of_kind
from groundling.models.card import ModelCard
from groundling.models.familiarity.forms import FormReader, Sketch, without_punctuation
from groundling.models.familiarity.record import Weakness, poor_below
from groundling.runtime.doubt import Doubt

_HINTS = 3
_HINTS_BY_PLACE = 8
_MOST_HINTED = 5
_TEXTS_REMEMBERED = 4096


class TextDoubter:
    def __init__(self, card: ModelCard) -> None:
        self._card, self._known = card, frozenset(card.words)
        self._reader = FormReader(card.familiarity.forms) if card.familiarity else None
        self._by_initial: dict[str, list[str]] = {}
        for word in without_punctuation(card.single_words):
            self._by_initial.setdefault(word[:1], []).append(word)
        weak = {one.word for one in card.familiarity.weaknesses} if card.familiarity else set()
        classes = self._reader.members.items() if self._reader else ()
        self._stand_ins = {
            word: name for name, words in classes if weak.isdisjoint(words) for word in words
        }
        self._remembered = lru_cache(_TEXTS_REMEMBERED)(self._doubts)

    def doubts(self, tokens: Sequence[str], question: Question) -> list[Doubt]:
        """Texts that differ only within classes of words are worked out once."""
        tokens = [self._card.variants.get(token, token) for token in tokens]
        doubts = self._remembered(tuple(map(self._stand_ins.get, tokens, tokens)), question)
        if doubts and doubts[0].kind == "unfamiliar-form":  # It quotes the text's own words.
            return self._remembered(tuple(tokens), question)
        return doubts

    def _doubts(self, tokens: tuple[str, ...], question: Question) -> list[Doubt]:
        words = without_punctuation(tokens)
        unknown = list(dict.fromkeys(word for word in words if word not in self._known))
        sketch = self._reader.sketch(words) if self._reader else None
        doubts = [self._unknown(word, words) for word in unknown[:_MOST_HINTED]]
        if rest := unknown[_MOST_HINTED:]:
            doubts.append(
                Doubt("unknown-word", f"it knows {len(rest)} more word(s) no better", rest)
            )
        if sketch and not unknown:
            doubts += self._unfamiliar(words, sketch)
        weak = next(self._weak(words, sketch, question), None)
        return doubts if weak is None else [*doubts, weak]

    def _unknown(self, word: str, words: Sequence[str]) -> Doubt:
        message = f"the model never learned the word “{word:.40}”"
        if nearest := self._card.borrowed.get(word):
            message += f", and takes it for “{nearest}”"
        # Few typing errors are in the first letter, and a large vocabulary is slow to search.
        elif alike := difflib.get_close_matches(word, self._spellings(word), _HINTS, cutoff=0.75):
            message += f"; nearest in spelling: {', '.join(alike)}"
        elif fitting := self._fitting(word, words):
            more = ", …" * (len(fitting) > _HINTS_BY_PLACE)
            message += (
                f"; words that it knows in that place: {', '.join(fitting[:_HINTS_BY_PLACE])}{more}"
            )
        return Doubt("unknown-word", message, [word])

    def _spellings(self, word: str) -> list[str]:
        return self._by_initial.get(word[:1], [])

    def _fitting(self, unknown: str, words: Sequence[str]) -> list[str]:
        """The known words that would make the sentence a familiar one."""
        if (reader := self._reader) is None or not reader.forms.run_length:
            return []
        sketch, fitting = reader.sketch(words), []
        for name in reader.able_to_stand(sketch, words.index(unknown)):
            if reader.is_familiar(reader.sketch([name if w == unknown else w for w in words])):
                fitting += sorted(reader.members[name])
        return fitting

    def _unfamiliar(self, words: Sequence[str], sketch: Sketch) -> list[Doubt]:
        reader = self._reader
        assert reader is not None
        if reader.is_too_long(sketch):
            concerned = list(words[reader.forms.longest :])
            message = f"it has {len(words)} words, and the longest had {reader.forms.longest}"
        elif (pattern := reader.new_pattern(sketch)) is not None:
            concerned = list(words[pattern.start : pattern.end])
            is_whole = len(concerned) == len(words)
            message = (
                "none was built this way" if is_whole else f"none went “{' '.join(concerned)}”"
            )
        elif (name := reader.overused(sketch)) is not None:
            concerned = [word for word, own in zip(words, sketch.names, strict=True) if own == name]
            message = f"none had as many words such as “{', '.join(concerned)}”"
        else:
            return []
        message = f"the text is unlike those that the model learned from: {message}"
        return [Doubt("unfamiliar-form", message, concerned)]

    def _weak(self, words: list[str], sketch: Sketch | None, question: Question) -> Iterator[Doubt]:
        familiarity, validation = self._card.familiarity, self._card.validation
        if not familiarity and validation and validation.accuracy < poor_below(validation.chance):
            yield _weak_model(validation.accuracy, validation.n, "")
        for one in familiarity.weaknesses if familiarity else ():
            if self._is_about(one, question) and (one.word is None or one.word in words):
                if one.word is not None:
                    yield _weak_model(one.accuracy, one.n, f" with “{one.word}”", one.word)
                elif one.outline is None:
                    yield _weak_model(one.accuracy, one.n, "")
                elif sketch and one.outline == sketch.outline:
                    yield _weak_model(one.accuracy, one.n, " built like this one")

    def _is_about(self, weakness: Weakness, question: Question) -> bool:
        """A model that was taught only to verify also finds, and does it no better."""
        taught = {question_of_kind(kind) for kind in self._card.supervision}
        return question not in taught or question_of_kind(weakness.kind) == question


def _weak_model(accuracy: float, rows: int, which: str, *words: str) -> Doubt:
    message = f"the model got only {accuracy:.0%} of its {rows:,} validation rows{which} right"
    return Doubt("weak-model", message, list(words))
