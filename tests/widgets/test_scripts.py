import re
from pathlib import Path

import rbitlab


def test_no_handler_is_assigned_to_a_property():
    """Such a handler cancels its event by returning false, which any `a && b()` may do."""
    assigned = [
        f"{path.name}: {found}"
        for path in Path(rbitlab.__file__).parent.rglob("*.js")
        for found in re.findall(r"\.on[a-z]+ *=(?!=).*", path.read_text("utf-8"))
    ]
    assert assigned == []
