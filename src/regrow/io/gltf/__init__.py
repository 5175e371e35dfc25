"""glTF and GLB: any scene in, one node per object out."""
