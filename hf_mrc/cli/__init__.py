"""The `hf-mrc` commands."""
