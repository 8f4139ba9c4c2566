"""Gymnasium spaces: describing them, numbering their members, and reading masks."""
