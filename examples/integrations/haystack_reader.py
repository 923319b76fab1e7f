"""The bundled reader in a Haystack pipeline. It needs: pip install haystack-ai transformers-haystack"""

import os

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"  # Before Haystack is imported.

from haystack import Document, Pipeline
from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack_integrations.components.readers.transformers import TransformersExtractiveReader

import hf_mrc

texts = ["The bridge was built in 1932 by Ana Berg.", "The shop opens at 9 am.", "Sarah lives in London."]
store = InMemoryDocumentStore()
store.write_documents([Document(content=text) for text in texts])

pipeline = Pipeline()
pipeline.add_component("retriever", InMemoryBM25Retriever(store, top_k=2))
pipeline.add_component("reader", TransformersExtractiveReader(hf_mrc.DEFAULT_MODEL, top_k=1, no_answer=False))
pipeline.connect("retriever.documents", "reader.documents")

best = pipeline.run({"query": "Who built the bridge?"})["reader"]["answers"][0]
print(best.data, "|", best.document.content)
