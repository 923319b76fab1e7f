"""Ask the bundled R-Net one question, then several at once."""

from transformers import pipeline

import hf_mrc

ask = pipeline("question-answering", model=hf_mrc.DEFAULT_MODEL)
context = "Wolfgang lives in Berlin. Sarah lives in London. The bridge was built in 1932 by Ana Berg."
print(ask(question="Where does Sarah live?", context=context))

questions = ["When was the bridge built?", "Who built the bridge?"]
for question, answer in zip(questions, ask(question=questions, context=context), strict=True):
    print(question, answer["answer"])
