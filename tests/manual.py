"""The manual's examples, for the tests that run them as they are printed."""

import re

from tests.servers import ROOT


def python_examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
