"""The one ordinal model. It knows no files."""
