"""The page of `hf-mrc app`. Only page.py and server.py need Gradio."""
