"""Push a model to a private repository, and load it back. Log in first, with `hf auth login`.

python examples/push_and_reload.py MODEL_DIR USER/NAME
"""

import sys

from transformers import AutoModelForQuestionAnswering, AutoTokenizer, pipeline

import hf_mrc  # noqa: F401  Where it is not installed, pass trust_remote_code=True instead.

folder, repo_id = sys.argv[1:]
AutoModelForQuestionAnswering.from_pretrained(folder).push_to_hub(repo_id, private=True)
AutoTokenizer.from_pretrained(folder).push_to_hub(repo_id)

ask = pipeline("question-answering", model=repo_id)
print(ask(question="Where does Sarah live?", context="Wolfgang lives in Berlin. Sarah lives in London."))
