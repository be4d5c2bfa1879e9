"""A world of cups and bowls in any words, small enough to learn in seconds."""

from random import Random

from groundling import Example, Scene

ENGLISH = {
    "kinds": ["cup", "bowl", "plate"],
    "hues": ["red", "green", "blue"],
    "relations": ["left of", "right of"],
    "thing": "a {hue} {kind}",
    "exists": "there is {0}",
    "relates": "{0} is {relation} {1}",
}
TURKISH = {
    "kinds": ["fincan", "kâse", "tabak"],
    "hues": ["kırmızı", "yeşil", "mavi"],
    "relations": ["solunda", "sağında"],
    "thing": "{hue} bir {kind}",
    "exists": "{0} var",
    "relates": "{0}, {1} {relation}",
}


def scene_of(*things):
    """Things as (kind, hue) indices, from left to right."""
    return Scene(
        objects=[
            {"kind": f"k{kind}", "hue": hue / 3, "x": 0.1 + 0.2 * place, "y": 0.5}
            for place, (kind, hue) in enumerate(things)
        ]
    )


def statements(scene_count, words=ENGLISH, seed=0):
    random = Random(seed)

    def any_thing():
        return random.randrange(3), random.randrange(3)

    def name(thing):
        return words["thing"].format(kind=words["kinds"][thing[0]], hue=words["hues"][thing[1]])

    for _ in range(scene_count):
        things = [any_thing() for _ in range(random.randint(1, 4))]
        scene = scene_of(*things)
        for _ in range(3):
            one, other = (random.choice([*things, *things, any_thing()]) for _ in range(2))
            asked = random.choice([one, any_thing()])
            yield Example(scene, words["exists"].format(name(asked)), label=asked in things)
            side = random.randrange(2)
            left, right = (other, one) if side else (one, other)
            holds = left in things and right in things[things.index(left) + 1 :]
            text = words["relates"].format(
                name(one), name(other), relation=words["relations"][side]
            )
            yield Example(scene, text, label=holds)


def references(scene_count, forced, seed=0):
    random = Random(seed)
    for _ in range(scene_count):
        things = random.sample([(kind, hue) for kind in range(3) for hue in range(3)], 3)
        scene, target = scene_of(*things), random.randrange(3)
        kind, hue = things[target]
        if forced:
            yield Example(
                scene, f"the {ENGLISH['hues'][hue]} {ENGLISH['kinds'][kind]}", target=target
            )
        else:
            kind = random.randrange(3)
            fits = [index for index, thing in enumerate(things) if thing[0] == kind]
            yield Example(scene, f"the {ENGLISH['kinds'][kind]}", target=fits)
