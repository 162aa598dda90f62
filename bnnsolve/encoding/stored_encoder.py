"""Reading an encoder from a file that may be damaged."""

from typing import Any

import msgspec

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.shapes import Misfit


def read_encoder(stored: Any, target: type) -> Encoder:
    try:
        return msgspec.convert(stored, Encoder)
    except msgspec.ValidationError as error:
        raise Misfit(str(error), "encoder") from None
