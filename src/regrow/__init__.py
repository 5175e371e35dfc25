"""Split a scanned room into its objects."""
