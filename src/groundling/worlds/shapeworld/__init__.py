"""Coloured shapes and sentences about them, after ShapeWorld (Kuhnle and Copestake 2017)."""

from groundling.worlds.shapeworld.generator import generate
from groundling.worlds.shapeworld.options import ShapeWorldOptions
from groundling.worlds.shapeworld.wording import invented_words

__all__ = ["ShapeWorldOptions", "generate", "invented_words"]
