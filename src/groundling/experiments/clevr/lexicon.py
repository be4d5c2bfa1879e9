"""Whether each word for an attribute's value, alone, picks out the things that have it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from groundling.data.schema import Example, Scene
from groundling.grounder import Grounder

_LEAST_USES = 20
_NEARLY_ALWAYS = 0.85
"""Not always, since "big" is also in "how big is it?"."""
_MOST_THINGS, _THINGS_AT_ONCE = 2000, 100


def word_aucs(
    grounder: Grounder, training: Sequence[Example], test: Sequence[Example]
) -> dict[str, float]:
    """On the test scenes' things. A word that describes no single thing fits them all."""
    scenes = {row.group: row.scene for row in test}
    things = [one for scene in scenes.values() for one in scene.objects or ()][:_MOST_THINGS]
    parts = [things[at : at + _THINGS_AT_ONCE] for at in range(0, len(things), _THINGS_AT_ONCE)]
    aucs = {}
    for word, value in named_values(grounder, training).items():
        own = np.array([value in thing.values() for thing in things])
        if own.any() and not own.all():
            each = (grounder.word_scores(Scene(objects=p), word) or [1.0] * len(p) for p in parts)
            scores = np.concatenate([*each])
            aucs[word] = float((np.sign(scores[own, None] - scores[~own]).mean() + 1) / 2)
    return aucs


def named_values(grounder: Grounder, rows: Sequence[Example]) -> dict[str, str]:
    """What the programs say each word stands for: "ball" comes with the value "sphere"."""
    uses: Counter[str] = Counter()
    beside: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        steps = row.annotations.get("program") or ()
        values = {value for step in steps for value in step.get("value_inputs", ())}
        for word in set(grounder.tokenize(row.text or "")):
            uses[word] += 1
            beside[word].update(sorted(values))
    return {
        word: value
        for word in sorted(uses)
        for value, count in beside[word].most_common(1)
        if uses[word] >= _LEAST_USES and count >= _NEARLY_ALWAYS * uses[word]
    }
