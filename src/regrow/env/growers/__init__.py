"""Ways to grow a region from a seed."""
