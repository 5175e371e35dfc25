"""What a LAS or LAZ header claims, against what the file holds. laspy and lazrs allocate whatever they are told."""

import io
import struct
from typing import BinaryIO

import laspy
import lazrs

from regrow.errors import RegrowError
from regrow.io.columns import check_count, cut_short

_VLR_HEADER, _EVLR_HEADER = 54, 60  # bytes
_MAX_POINTS_PER_BYTE = 2000  # LAZ's coder spends over 1/250 bit even on a point that repeats the one before
_POINTWISE, _LAYERED = 1, 3  # of LASzip's compressors, the one without chunks and the one for formats 6 to 10
_LAYERS = {10: 9, 11: 1, 12: 2, 13: 1}  # by item: point, colour, colour with infrared, wave. Extra bytes have one each


def read_header(file: BinaryIO, size: int) -> laspy.LasHeader:
    """Return the header, with its records, of a file of `size` bytes."""
    raw = file.read(375)
    if not raw.startswith(b"LASF"):
        raise RegrowError("is not a LAS or LAZ file: it does not start with 'LASF'")
    points_start, records = struct.unpack_from("<II", raw, 96)
    if not 227 + records * _VLR_HEADER <= points_start <= size:
        raise cut_short(f"{records:,} records")
    file.seek(0)
    header = laspy.LasHeader.read_from(file)
    check_count(header.point_count)
    end = header.start_of_first_evlr
    for _ in range(header.number_of_evlrs):
        file.seek(min(end, size))
        end += _EVLR_HEADER + int.from_bytes(file.read(_EVLR_HEADER)[20:28], "little")
        if end > size:
            raise cut_short(f"{header.number_of_evlrs:,} extended records")
    header.read_evlrs(file)
    room = (header.start_of_first_evlr if header.number_of_evlrs else size) - points_start
    if not header.are_points_compressed and header.point_count * header.point_format.size > room:
        raise cut_short(f"{header.point_count:,} points")
    file.seek(points_start)
    return header


def read_chunks(file: BinaryIO, header: laspy.LasHeader, laszip: bytes, size: int) -> list[tuple[int, int]]:
    """Return the points and bytes of each of a LAZ file's chunks, and leave `file` at the first."""
    point_size, too_short = header.point_format.size, cut_short(f"{header.point_count:,} points")
    items = _items(laszip)
    usual = lazrs.LazVlr.new_for_compression(header.point_format.id, header.point_format.num_extra_bytes)
    if items != _items(usual.record_data()):
        raise RegrowError("the file is damaged: it is compressed as another point format than its header gives")
    start = file.tell()
    if laszip[0] == _POINTWISE:
        chunks = [(header.point_count, size - start)]
    else:
        chunks = _chunk_table(file, header, lazrs.LazVlr(laszip), size)
        start += 8
    layers = sum(_LAYERS.get(kind, width) for kind, width in items)
    end = start
    for points, length in chunks:
        if end + length > size or points > length * _MAX_POINTS_PER_BYTE:
            raise too_short
        if points and (laszip[0] == _LAYERED or header.point_format.id >= 6):
            file.seek(end + point_size)  # a chunk starts with its first point, as it is
            counted, *layer_bytes = struct.unpack(f"<{1 + layers}I", file.read(4 + 4 * layers))
            if counted < points or sum(layer_bytes) > length:
                raise too_short
        end += length
    if sum(points for points, _ in chunks) != header.point_count:
        raise too_short
    file.seek(start)
    return chunks


def _items(laszip: bytes) -> list[tuple[int, int]]:
    """The type and size of each part of a point."""
    return [
        struct.unpack_from("<HH", laszip, 34 + 6 * index) for index in range(struct.unpack_from("<H", laszip, 32)[0])
    ]


def _chunk_table(file: BinaryIO, header: laspy.LasHeader, laszip: lazrs.LazVlr, size: int) -> list[tuple[int, int]]:
    (start,) = struct.unpack("<q", file.read(8))
    if start == -1:  # written to a stream, which could not go back
        file.seek(-8, io.SEEK_END)
        (start,) = struct.unpack("<q", file.read(8))
    if not header.offset_to_point_data < start <= size - 8:
        raise cut_short(f"{header.point_count:,} points")
    file.seek(start)
    if (count := struct.unpack("<4xI", file.read(8))[0]) > 1 + size // header.point_format.size:
        raise cut_short(f"{count:,} chunks")
    file.seek(start)
    table = lazrs.read_chunk_table_only(file, laszip)
    if laszip.uses_variable_size_chunks():
        return table
    full = laszip.chunk_size()
    return [(max(0, min(full, header.point_count - index * full)), length) for index, (_, length) in enumerate(table)]
