"""A script: write an EDF file's samples, fixations and messages as edf2asc would.

`eyelinkio.read_edf` closes the gaps between trials in its clock, and strips all but ASCII from
messages. So this uses the bindings beneath it.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# The library's codes for kinds of record.
_FIXATION = 8
_MESSAGE = 24
_RECORDING = 30
_SAMPLE = 200
_MEND_INCONSISTENCIES = 2
_LOST_FROM = 1e7
_EYES = {1: (0,), 2: (1,), 3: (0, 1)}


def lines_of(path: str) -> Iterator[bytes]:
    from eyelinkio.edf import _edf2py as api

    error = ctypes.c_int(0)
    file = api.edf_open_file(os.fsencode(path), _MEND_INCONSISTENCIES, 1, 1, ctypes.byref(error))
    if not file or error.value:
        sys.exit("the file is damaged or is not in that format")
    eyes: tuple[int, ...] = ()
    step_ms = 1
    while kind := api.edf_get_next_data(file):
        data = api.edf_get_float_data(file).contents
        if kind == _SAMPLE:
            points = "".join(f"\t{_point(data.fs.gx[eye], data.fs.gy[eye])}\t0" for eye in eyes)
            yield f"{data.fs.time}{points}\n".encode()
        elif kind == _FIXATION:
            yield _fixation(data.fe, step_ms).encode()
        elif kind == _MESSAGE and data.fe.message:
            # The text follows two bytes that hold its length.
            text = ctypes.string_at(ctypes.addressof(data.fe.message.contents) + 2)
            yield b"MSG\t%d %s\n" % (data.fe.sttime, b" ".join(text.splitlines()))
        elif kind == _RECORDING and data.rec.state:
            eyes = _EYES[data.rec.eye]
            step_ms = max(1, round(1000 / data.rec.sample_rate))
            names = "\t".join(("LEFT", "RIGHT")[eye] for eye in eyes)
            yield f"START\t{data.rec.time}\t{names}\n".encode()
        elif kind == _RECORDING:
            yield f"END\t{data.rec.time}\n".encode()
    api.edf_close_file(file)


def _point(x: float, y: float) -> str:
    return f"{x:.1f}\t{y:.1f}" if abs(x) < _LOST_FROM and abs(y) < _LOST_FROM else ".\t."


def _fixation(event: Any, step_ms: int) -> str:
    """Its duration includes its last sample."""
    times = f"{event.sttime}\t{event.entime}\t{event.entime - event.sttime + step_ms}"
    return f"EFIX {'LR'[event.eye]} {times}\t{_point(event.gavx, event.gavy)}\t0\n"


if __name__ == "__main__":
    with Path(sys.argv[2]).open("wb") as asc:
        asc.writelines(lines_of(sys.argv[1]))
