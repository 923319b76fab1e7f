"""Code written for the pipeline that transformers 5.3 removed, with one import added.

python examples/old_pipeline_code.py distilbert/distilbert-base-cased-distilled-squad
"""

import sys

import hf_mrc  # noqa: F401  The added line. It must come before the old names are imported.

# isort: split
from transformers import QuestionAnsweringPipeline, pipeline

reader = pipeline("question-answering", model=sys.argv[1] if len(sys.argv) > 1 else None)
assert isinstance(reader, QuestionAnsweringPipeline)
sample = reader.create_sample("Where does Sarah live?", "Wolfgang lives in Berlin. Sarah lives in London.")
for answer in reader(sample, top_k=2, max_answer_len=5):
    print(answer)
