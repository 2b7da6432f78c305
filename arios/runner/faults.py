"""A bug in arios or a failing disk, as one line and the path of a traceback."""

import errno
import os
import tempfile
import traceback

from arios.process.redaction import Redactor
from arios.schema.errors import AriosError

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


def describe_fault(fault: Exception) -> str:
    if isinstance(fault, AriosError):
        cause = str(fault)
    elif isinstance(fault, OSError) and fault.errno in _DISK_ERRORS:
        cause = f"The disk refused a write: {fault}. Free some space, then run `arios resume`."
    elif isinstance(fault, PermissionError):
        cause = f"{fault}. Check its permissions; ARIOS_STATE_DIR and --report-dir move what arios writes."
    else:
        cause = f"Internal error, a bug in arios: {type(fault).__name__}: {fault}."
    redactor = Redactor()
    line = " ".join(redactor.text(cause).split())[:600].removesuffix(".")
    try:
        descriptor, path = tempfile.mkstemp(prefix="arios-traceback-", suffix=".txt")
        with os.fdopen(descriptor, "w", errors="replace") as file:
            file.write(redactor.text("".join(traceback.format_exception(fault))))
    except OSError:
        return f"{line}. The traceback could not be saved."
    return f"{line}. The traceback is in {path}"
