"""Files and other libraries' objects, to and from RAS+ millimetres.

Every other convention ends here. A format's library is imported on first use.
"""

from .formats import (
    digest,
    digest_of,
    file_in,
    files_of,
    open_file,
    read,
    read_vector_field,
    write,
    write_vector_field,
)
from .itk_affine import write_itk_affine
from .layout import axes_of
from .objects import open_object
from .scan import Scan, block_means
from .sheets import Sheet, read_table
from .stated import Stated
from .table import write_table

__all__ = [
    "Scan",
    "Sheet",
    "Stated",
    "axes_of",
    "block_means",
    "digest",
    "digest_of",
    "file_in",
    "files_of",
    "open_file",
    "open_object",
    "read",
    "read_table",
    "read_vector_field",
    "write",
    "write_itk_affine",
    "write_table",
    "write_vector_field",
]
