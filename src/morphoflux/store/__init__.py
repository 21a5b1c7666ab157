"""Result folders: written whole or not at all, and read back."""

from .folder import check_target, new_file, new_folder
from .parts import Part, Table, read_part, write_part
from .record import RECORD, Record, read_record, write_record

__all__ = [
    "RECORD",
    "Part",
    "Record",
    "Table",
    "check_target",
    "new_file",
    "new_folder",
    "read_part",
    "read_record",
    "write_part",
    "write_record",
]
