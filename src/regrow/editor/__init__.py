"""`regrow edit`: a session of corrections, its saved history, and the local server that gives it a page."""
