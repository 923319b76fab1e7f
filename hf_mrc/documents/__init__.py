"""From files to their text, its passages, and the search among those."""
