"""The playground and its JSON API."""
