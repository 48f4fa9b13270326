"""python -m training trains the gate's network, and writes it into the package."""

from fanboard_llm.gate.model import TRAINED
from training.fit import fit

fit(TRAINED)
