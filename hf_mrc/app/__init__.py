"""The page of `hf-mrc app`.

A tab (`asking.py`, `filling.py`) holds state and the actions that change it. After each action, `views.py` draws the
tab from `templates/`, and `static/page.js` puts in the parts that changed. Only `routes.py` and `server.py` know HTTP.
"""
