"""python -m training [NETWORK]... trains the gate's networks, and writes them into the package."""

import sys

from fanboard_llm.gate.model import TRAINED
from fanboard_llm.gate.questions import HEADS
from training.fit import fit

for name in sys.argv[1:] or HEADS:
    fit(name, TRAINED / f"{name}.safetensors")
