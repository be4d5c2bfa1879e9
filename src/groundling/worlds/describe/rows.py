"""Examples for named boxes, split by split."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from random import Random

from groundling.data.schema import Example
from groundling.errors import GroundlingError
from groundling.worlds.describe.balance import Balance
from groundling.worlds.describe.lexicon import Lexicon
from groundling.worlds.describe.meaning import Claim, NounPhrase
from groundling.worlds.describe.sampling import Sampler
from groundling.worlds.describe.templates import Templates, read_templates
from groundling.worlds.describe.truth import SceneTruth

logger = logging.getLogger(__name__)

ROWS_PER_SCENE = 320
_RELATIONAL_SHARE = 0.75
_DECIDING_SHARE = 0.6
_PATIENCE = 12
"""Rounds in a row that add nothing, before a scene is taken to have no more to say."""


def describe(
    examples: Iterable[Example],
    *,
    seed: int = 0,
    per_scene: int = ROWS_PER_SCENE,
    templates: Templates | None = None,
    hold_out: Sequence[str] = (),
) -> Iterator[Example]:
    """Up to `per_scene` rows for each scene that has named boxes, with its split and group.

    No noun phrase outside the test split has all the words of an entry of `hold_out`. Each split
    has its own random stream, so holding out changes no test sentence.
    """
    templates = templates or read_templates()
    scenes = _named_scenes(examples)
    written_names = dict.fromkeys(name for row in scenes for name in row.scene.names or ())
    parsed = {name: templates.parse_name(name) for name in written_names}
    names = [name for name in parsed.values() if name is not None]
    templates = templates.reserving({word for name in names for word in name.words})
    held_out = [_combination(text, templates, names) for text in hold_out]
    writers = {
        split: _SplitWriter(
            Lexicon(
                names,
                negation=bool(templates.noun_phrases.negated),
                banned=() if split == "test" else held_out,
            ),
            templates,
            held_out,
            Random(f"{seed} {split}"),
        )
        for split in {row.split for row in scenes}
    }
    silent = 0
    for row in scenes:
        scene_names = [parsed[name] for name in row.scene.names or ()]
        rows = writers[row.split].rows(row, scene_names, per_scene)
        silent += not rows
        yield from rows
    if silent == len(scenes):
        raise GroundlingError(
            "no sentence can be made: every name is blank or held out; give the boxes class names"
        )
    if silent:
        logger.warning(f"{silent} of {len(scenes)} scenes got no sentence and are left out")


def _named_scenes(examples: Iterable[Example]) -> list[Example]:
    """The first row about each scene that has named boxes."""
    scenes: dict[object, Example] = {}
    for example in examples:
        scene = example.scene
        picture = scene.image if isinstance(scene.image, str | PathLike) else id(scene.image)
        key = (picture, tuple(map(tuple, scene.boxes or ())), tuple(scene.names or ()))
        scenes.setdefault((example.split, key), example)
    named = [row for row in scenes.values() if row.scene.boxes and row.scene.names]
    if not named:
        raise GroundlingError(
            "no scene has `boxes` with `names`; bring them in with `groundling import`"
        )
    if len(named) < len(scenes):
        logger.warning(f"left out {len(scenes) - len(named)} scene(s) without named boxes")
    return named


def _combination(text: str, templates: Templates, names: list[NounPhrase]) -> frozenset[str]:
    phrase = templates.parse_name(text)
    if phrase is None or not any(phrase.words <= name.words for name in names):
        raise GroundlingError(
            f"cannot hold out {text!r}: no name has those words; give words of one name"
        )
    return phrase.words


class _SplitWriter:
    """Writes one split, carrying its balances from scene to scene."""

    def __init__(
        self, lexicon: Lexicon, templates: Templates, held_out: list[frozenset[str]], rng: Random
    ) -> None:
        self.lexicon = lexicon
        self.templates = templates
        self.held_out = held_out
        self.rng = rng
        self.statement_balance = Balance()
        self.phrase_balance = Balance()
        # Phrases that the relation decides, less those that it does not. Never negative.
        self.deciding_lead = 0

    def rows(self, source: Example, names: list[NounPhrase | None], limit: int) -> list[Example]:
        truth = SceneTruth(source.scene, names, self.lexicon)
        sampler = Sampler(truth, list(self.templates.relations), self.rng)
        can_relate = len(names) > 1 and bool(sampler.relations)
        said: set[tuple[Claim, bool]] = set()
        rows: list[Example] = []
        statements = idle = 0
        while len(rows) + 2 <= limit and idle < _PATIENCE:
            relational = can_relate and self.rng.random() < _RELATIONAL_SHARE
            # Whichever kind is behind, unless it has run dry.
            referring = (2 * statements > len(rows)) != (idle % 2 == 1)
            draw = self._phrases if referring else self._statements
            claims = draw(sampler, relational, said, limit - len(rows))
            rows += [self._example(source, truth, claim, referring) for claim in claims]
            statements += 0 if referring else len(claims)
            idle = 0 if claims else idle + 1
        return rows

    def _statements(
        self, sampler: Sampler, relational: bool, said: set[tuple[Claim, bool]], room: int
    ) -> list[Claim]:
        """A true statement and a false one."""

        def is_new(claim: Claim) -> bool:
            return (claim, False) not in said

        pair = sampler.pair(relational, is_new, is_new, self.statement_balance)
        if pair is None:
            return []
        for claim, amount in zip(pair, (1, -1), strict=True):
            said.add((claim, False))
            self.statement_balance.record(claim, amount)
        return list(pair)

    def _phrases(
        self, sampler: Sampler, relational: bool, said: set[tuple[Claim, bool]], room: int
    ) -> list[Claim]:
        """A phrase with one referent, its near miss with none, then one more and several."""
        truth = sampler.truth
        claims: list[Claim] = []

        def wanted(counts: range, must_decide: bool) -> Callable[[Claim], bool]:
            def check(claim: Claim) -> bool:
                referents = truth.referents(claim)
                return (
                    referents is not None
                    and len(referents) in counts
                    and (claim, True) not in said
                    and (not must_decide or truth.relation_decides(claim))
                )

            return check

        def must_decide() -> bool:
            return relational and (self.deciding_lead < 2 or self.rng.random() < _DECIDING_SHARE)

        def keep(claim: Claim, amount: int) -> None:
            claims.append(claim)
            said.add((claim, True))
            self.phrase_balance.record(claim, amount)
            if relational:
                self.deciding_lead += 1 if truth.relation_decides(claim) else -1

        none, one, several = range(1), range(1, 2), range(2, len(truth.names) + 1)
        balance = self.phrase_balance
        if pair := sampler.pair(
            relational, wanted(one, must_decide()), wanted(none, False), balance
        ):
            keep(pair[0], 1)
            keep(pair[1], -3)  # there are three phrases with referents for each with none
        for counts in (several, one):
            if len(claims) < room and (
                claim := sampler.true_claim(relational, wanted(counts, must_decide()), balance)
            ):
                keep(claim, 1)
        return claims

    def _example(
        self, source: Example, truth: SceneTruth, claim: Claim, referring: bool
    ) -> Example:
        referents = truth.evaluator.sure_members(claim.subjects())
        tags = ["referring" if referring else "statement"]
        annotations = {"subject_fits": truth.fitting(claim.subject)}
        if claim.relation is not None and claim.object is not None:
            tags.append(claim.relation)
            annotations["object_fits"] = truth.fitting(claim.object)
        if referring:
            tags.append(("none", "one", "several")[min(len(referents), 2)])
            if truth.relation_decides(claim):
                tags.append("relation-decides")
        if any(phrase.negated for phrase in claim.noun_phrases):
            tags.append("negation")
        if any(words <= phrase.words for words in self.held_out for phrase in claim.noun_phrases):
            tags.append("held-out")
        return Example(
            source.scene,
            self.templates.wording(claim, referring=referring, rng=self.rng),
            label=None if referring else bool(referents),
            target=referents if referring else None,
            split=source.split,
            group=source.group,
            tags=tags,
            annotations=annotations,
        )
