"""Writing LAZ."""

import io
from typing import BinaryIO

from regrow.cloud import Cloud
from regrow.io.las import writer
from regrow.result import Segmentation


def write_result(file: BinaryIO, cloud: Cloud, result: Segmentation) -> None:
    """As LAS, compressed in memory: lazrs would turn a full disk or Ctrl-C into an error that names neither."""
    with io.BytesIO() as compressed:
        writer.write_result(compressed, cloud, result, compress=True)
        file.write(compressed.getvalue())
