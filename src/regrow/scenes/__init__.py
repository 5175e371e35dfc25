"""Labelled scenes: generated rooms, and data sets on disk."""
