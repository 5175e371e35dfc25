"""Tables of text, as people and programs save them."""
