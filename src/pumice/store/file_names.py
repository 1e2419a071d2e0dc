"""Names that Windows cannot give a file, such as Zeek's conn.09:00:00-10:00:00.log, and their stand-ins."""

import os
from collections.abc import Sequence

from pumice.model.table import unused

_IS_WINDOWS = os.name == "nt"
_FULL_WIDTH = str.maketrans('<>:"|?*\\', "＜＞：＂｜？＊＼")  # they read the same


def portable(names: Sequence[str]) -> list[str]:
    """The names as any system can hold them. They stay distinct, and one that needs no stand-in stays as it is.

    >>> portable(["09:00.log", "a?", "a？"])
    ['09：00.log', 'a？_', 'a？']
    """
    taken, found = set(names), []
    for name in names:
        stand_in = name.translate(_FULL_WIDTH)
        found.append(name if stand_in == name else unused(stand_in, taken))
        taken.add(found[-1])
    return found


def on_this_system(names: Sequence[str]) -> list[str]:
    return portable(names) if _IS_WINDOWS else list(names)
