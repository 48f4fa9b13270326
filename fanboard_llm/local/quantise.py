"""Quantise the model in one folder into another. `weights.py` runs this as a process."""

import shutil
import sys
from pathlib import Path

from mistralrs import ModelDType, Runner, Which

from fanboard_llm.local.cache import QUANTISATION


def quantise(source: Path, target: Path) -> None:
    target.mkdir()
    # All weights are in memory at once, and the default on a CPU is to widen them to 32 bits first.
    which = Which.Plain(str(source), write_uqff=str(target / "model.uqff"), dtype=ModelDType.BF16)
    Runner(which, in_situ_quant=QUANTISATION, token_source="none")  # type: ignore[arg-type]
    for template in source.glob("chat_template.*"):
        shutil.copyfile(template, target / template.name)


if __name__ == "__main__":
    quantise(Path(sys.argv[1]), Path(sys.argv[2]))
