"""`python -m hf_mrc` is `hf-mrc`."""

from hf_mrc.cli.main import run

run()
