"""Reading and writing point clouds and labelled scenes."""

from regrow.io.files import check_writable, is_readable, read, read_scene, write, write_scene

__all__ = ["check_writable", "is_readable", "read", "read_scene", "write", "write_scene"]
