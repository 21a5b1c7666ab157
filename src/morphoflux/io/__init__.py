"""Files and other libraries' objects, to and from RAS+ millimetres.

Every other convention ends here. A format's library is imported on first use.
"""

from .formats import kind_of, read, read_vector_field, write, write_vector_field
from .itk_affine import write_itk_affine
from .objects import from_object
from .sheets import Sheet, read_table
from .table import write_table

__all__ = [
    "Sheet",
    "from_object",
    "kind_of",
    "read",
    "read_table",
    "read_vector_field",
    "write",
    "write_itk_affine",
    "write_table",
    "write_vector_field",
]
