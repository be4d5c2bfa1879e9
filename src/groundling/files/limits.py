"""The largest input that is read. Anything past these is refused before it fills memory."""

MAX_PIXELS = 150_000_000
MAX_LINE_CHARACTERS = 32_000_000
MAX_DOCUMENT_BYTES = 500_000_000
"""A JSON or XML file that is parsed whole."""
MAX_CLEVR_BYTES = 1_000_000_000
"""A file of CLEVR questions, since the official training set is past the limit above."""
MAX_SETTINGS_BYTES = 2_000_000
"""A YAML or TOML file, whose parsers are slow."""
MAX_NESTING = 100
MAX_ARCHIVE_BYTES = 2_000_000_000
"""A zip or tar archive that is read in memory, once unpacked."""
MAX_ARCHIVE_MEMBERS = 200_000
MAX_WORKBOOK_BYTES = 300_000_000
"""An xlsx file, once unzipped."""
MAX_WORKBOOK_EXPANSION = 200
"""Its unzipped size over its own, if the first is more than a few megabytes."""
MAX_WORKBOOK_ROWS = 1_048_576
MAX_WORKBOOK_CELLS = 50_000_000
"""Of one sheet, with the empty ones before each row's last."""
MAX_REGIONS = 300
MAX_CATEGORIES = 1000
"""The different values of one attribute of the training objects."""
MAX_WORDS = 300
MAX_TEXT_CHARACTERS = 20_000
MAX_WORD_SCORES = 100_000_000
"""For one sentence: its words times the assignments of regions to variables."""
