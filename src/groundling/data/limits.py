"""The largest input that is read. Anything past these is refused before it fills memory."""

MAX_PIXELS = 150_000_000
MAX_LINE_CHARACTERS = 32_000_000
MAX_DOCUMENT_BYTES = 500_000_000
"""A JSON or XML file that is parsed whole."""
MAX_YAML_BYTES = 2_000_000
MAX_NESTING = 100
MAX_WORKBOOK_BYTES = 300_000_000
"""An xlsx file, once unzipped."""
MAX_WORKBOOK_ROWS = 1_048_576
MAX_REGIONS = 300
MAX_WORDS = 300
MAX_WORD_SCORES = 100_000_000
"""For one sentence: its words times the assignments of regions to variables."""
