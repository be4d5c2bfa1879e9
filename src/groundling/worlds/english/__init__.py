"""The sentences, nouns and geometry that the ready model `english` is taught."""
