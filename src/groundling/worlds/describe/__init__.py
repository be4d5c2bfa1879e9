"""True and false statements and referring phrases, from the names and geometry of boxes."""

from groundling.worlds.describe.logical_forms import LOGICAL_KINDS
from groundling.worlds.describe.rows import PLAIN, ROWS_PER_SCENE, describe
from groundling.worlds.describe.templates import Templates, default_templates_text, read_templates

__all__ = [
    "LOGICAL_KINDS",
    "PLAIN",
    "ROWS_PER_SCENE",
    "Templates",
    "default_templates_text",
    "describe",
    "read_templates",
]
