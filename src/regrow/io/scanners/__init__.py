"""E57, PTS and PTX, which hold several scans each."""
