"""The descriptors, one to a file."""
