"""Writing small E57 files with any fields, and changing them with their checksums intact."""

import struct

import numpy as np
from pye57 import E57, libe57

PAGE = 1024


def write_e57(path, scans):
    """Each scan is ({field: values}, {path: number}). An integer field may be (values, minimum, maximum)."""
    with E57(str(path), "w") as e57:
        file = e57.image_file
        for prefix in ("nor", "las"):
            file.extensionsAdd(prefix, f"urn:{prefix}")
        for fields, numbers in scans:
            scan, prototype = libe57.StructureNode(file), libe57.StructureNode(file)
            nodes = {"": scan}
            for place, number in numbers.items():
                parent = ""
                *folders, leaf = place.split("/")
                for folder in folders:
                    if f"{parent}/{folder}" not in nodes:
                        nodes[f"{parent}/{folder}"] = libe57.StructureNode(file)
                        nodes[parent].set(folder, nodes[f"{parent}/{folder}"])
                    parent = f"{parent}/{folder}"
                nodes[parent].set(
                    leaf, (libe57.IntegerNode if isinstance(number, int) else libe57.FloatNode)(file, number)
                )
            arrays = {}
            for name, given in fields.items():
                whole = isinstance(given, tuple)
                prototype.set(name, libe57.IntegerNode(file, given[1], *given[1:]) if whole else libe57.FloatNode(file))
                arrays[name] = np.array(given[0], "q") if whole else np.array(given, "d")
            points = libe57.CompressedVectorNode(file, prototype, libe57.VectorNode(file, True))
            scan.set("points", points)
            e57.data3d.append(scan)
            buffers = libe57.VectorSourceDestBuffer()
            for name, array in arrays.items():
                buffers.append(libe57.SourceDestBuffer(file, name, array, len(array), True, True))
            writer = points.writer(buffers)
            writer.write(len(array))
            writer.close()
    return path


def with_index(content, change):
    """The file with `change` applied to its XML, which comes last."""
    plain = bytearray(b"".join(content[start : start + PAGE - 4] for start in range(0, len(content), PAGE)))
    start, length = struct.unpack_from("<QQ", plain, 24)
    place = start - start // PAGE * 4
    plain[place:] = index = change(bytes(plain[place : place + length]))
    plain += bytes(-len(plain) % (PAGE - 4))
    struct.pack_into("<3Q", plain, 16, len(plain) // (PAGE - 4) * PAGE, start, len(index))
    pages = (plain[start : start + PAGE - 4] for start in range(0, len(plain), PAGE - 4))
    return b"".join(page + struct.pack(">I", crc32c(page)) for page in pages)


def crc32c(data):
    crc = 0xFFFF_FFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F6_3B78 * (crc & 1)
    return crc ^ 0xFFFF_FFFF
