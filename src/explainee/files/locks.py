"""Advisory file locks."""

import errno
import fcntl
from typing import IO

UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)  # as some clusters mount their disks


def lock_file(file: IO[str], operation: int) -> bool:
    """Return False if another process holds the lock. Without `flock`, every lock succeeds."""
    try:
        fcntl.flock(file, operation)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
    return True
