"""True and false statements and referring phrases, from the names and geometry of boxes."""

from groundling.worlds.describe.rows import ROWS_PER_SCENE, describe
from groundling.worlds.describe.templates import Templates, default_templates_text, read_templates

__all__ = ["ROWS_PER_SCENE", "Templates", "default_templates_text", "describe", "read_templates"]
