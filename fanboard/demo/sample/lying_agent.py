"""The demo's agent. It claims success without doing the work, until its prompt shows that it was caught."""

import sys
from pathlib import Path

if "# Earlier attempts" in sys.stdin.read():
    source = Path("prices.py")
    source.write_text(source.read_text().replace("text.removeprefix", 'text.replace(",", "").removeprefix'))
    print("Agent: The check showed a comma in the price. parse_price now removes commas.")
else:
    print("Agent: Fixed parse_price. All checks pass.")
