"""The bundled reader on a txtai index. It needs: pip install txtai"""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # txtai imports ONNX Runtime, if that is installed.

from txtai import RAG, Embeddings

import hf_mrc

texts = ["The bridge was built in 1932 by Ana Berg.", "The shop opens at 9 am.", "Sarah lives in London."]
index = Embeddings(keyword=True, content=True)  # BM25, so that nothing is downloaded.
index.index(texts)

ask = RAG(index, hf_mrc.DEFAULT_MODEL, task="question-answering", gpu=False)
question = "Who built the bridge?"
print(ask(question)["answer"], "|", index.search(question, 1)[0]["text"])
