"""Reading and writing point clouds, meshes and labelled scenes.

`files` holds the table from suffix to format. A format is a module, such as `pcd`, or lies in its family's package.
Readers build on `columns` and writers on `outgoing`.
"""

from regrow.io.files import check_writable, is_readable, read, read_scene, write, write_scene
from regrow.io.object_files import write_objects
from regrow.io.object_table import object_table, write_table

__all__ = [
    "check_writable",
    "is_readable",
    "object_table",
    "read",
    "read_scene",
    "write",
    "write_objects",
    "write_scene",
    "write_table",
]
