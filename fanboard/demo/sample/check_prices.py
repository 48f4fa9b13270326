"""The sample project's checks. Run one with `python check_prices.py NAME`."""

import sys

from prices import parse_price, to_cents

CHECKS = {
    "parse_price": (parse_price, {"$5.25": 5.25, "$1,299.50": 1299.5}),
    "to_cents": (to_cents, {19.99: 1999, 1.005: 101}),
}

name = sys.argv[1]
function, cases = CHECKS[name]
failed = 0
for given, wanted in cases.items():
    try:
        got = function(given)
    except ValueError as error:
        got = f"ValueError ({error})"
    failed += got != wanted
    verdict = "PASSED" if got == wanted else "FAILED"
    print(f"{verdict} {name}({given!r}) gave {got}, expected {wanted}")
print(f"{len(cases) - failed} passed, {failed} failed")
sys.exit(bool(failed))
