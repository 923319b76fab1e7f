"""The bundled reader as a step of a LangChain chain. It needs: pip install langchain-core"""

from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda, RunnablePassthrough, chain
from langsmith import tracing_context
from transformers import pipeline

import hf_mrc

ask = pipeline("question-answering", model=hf_mrc.DEFAULT_MODEL)


@chain
def reader(inputs):
    """From a question and a retriever's documents to the best answer with its document, or None if there are none."""
    answers = ask(question=inputs["question"], context=[one.page_content for one in inputs["documents"]])
    cited = [answer | {"document": one} for answer, one in zip(answers, inputs["documents"], strict=True)]
    return max(cited, key=lambda answer: answer["score"], default=None)


texts = ["The bridge was built in 1932 by Ana Berg.", "The shop opens at 9 am.", "Sarah lives in London."]
retriever = RunnableLambda(lambda question: [Document(text) for text in texts])  # Put your own here.

with tracing_context(enabled=False):
    best = ({"question": RunnablePassthrough(), "documents": retriever} | reader).invoke("Who built the bridge?")
print(best["answer"], "|", best["document"].page_content)
