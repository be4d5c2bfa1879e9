"""The kinds of scene and of supervision."""

from typing import Literal, get_args

from groundling.data.schema import Example, Scene

Kind = Literal["label", "choice", "set", "answer"]
KINDS: tuple[Kind, ...] = get_args(Kind)
InputKind = Literal["image", "images", "objects"]
BoxSource = Literal["given", "proposed", "detected"]


def kind_of(example: Example) -> Kind:
    """The supervision of an example that has some."""
    if example.answer is not None:
        return "answer"
    if example.target is None:
        return "label"
    return "choice" if isinstance(example.target, int) else "set"


def input_kind(scene: Scene) -> InputKind:
    if scene.objects is not None:
        return "objects"
    return "images" if scene.images is not None else "image"
