"""Pictures of segmentations and figures of training runs."""
