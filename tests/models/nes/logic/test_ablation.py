"""Each name in `ablate` switches off its own part of the logic's training, and no other."""

from random import Random

import pytest

from groundling import Example, Grounder, Scene
from groundling.models.nes.logic.training import attempts, candidates, lessons, objective, recipe

A_STEP_OF = {
    "restraints": (objective, "hold_back"),
    "frames": (candidates, "with_three_places"),
    "holder-names": (candidates, "held_word_costs"),
    "revisions": (objective, "turn_relations"),
    "races": (objective, "Lessons"),
    "speaker": (lessons.Speaker, "fitted"),
    "swaps": (lessons, "swapped"),
    "settling": (attempts, "forget_needless_properties"),
}
PARTS_OF = {"races": {"speaker", "swaps"}}


def crates():
    random = Random(0)
    for number in range(60):
        (held, named), verb = random.choices(["fig", "lime"], k=2), random.choice(["with", "has"])
        scene = Scene(objects=[{"kind": "crate"}, {"kind": held}], parents=[None, 0])
        yield Example(scene, f"crate {verb} {named}", label=held == named, group=number)


@pytest.mark.parametrize("name", [None, *A_STEP_OF])
def test_only_the_named_part_is_left_out(name, monkeypatch):
    used = set()

    def watch(part, owner, attribute):
        real = getattr(owner, attribute)
        monkeypatch.setattr(owner, attribute, lambda *given: used.add(part) or real(*given))

    for part, step in A_STEP_OF.items():
        watch(part, *step)
    monkeypatch.setattr(recipe, "_FEWEST_STEPS", 8)
    monkeypatch.setattr(recipe, "_EPOCHS", 1)
    monkeypatch.setattr(objective, "EXACT_STEPS", 40)  # or so short a run would have no races
    Grounder.train(crates(), config={"batch_size": 16, "ablate": [name] if name else []})
    assert A_STEP_OF.keys() - used == {name, *PARTS_OF.get(name, ())} - {None}
