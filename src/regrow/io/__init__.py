"""Reading and writing point clouds and labelled scenes."""
