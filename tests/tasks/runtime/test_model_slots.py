from contextlib import ExitStack
from uuid import uuid4

import pytest

from fanboard_domain.errors import Busy
from tasks.runtime.model_slots import MODEL_THREADS, ModelSlots


def fill(model_slots, held):
    """How many threads one more tenant gets."""
    tenant_id = uuid4()
    for taken in range(MODEL_THREADS + 1):
        try:
            held.enter_context(model_slots.take(tenant_id, wait_seconds=0))
        except Busy:
            return taken
    raise AssertionError("no limit")


def test_tenant_has_only_its_slots_and_gets_them_back():
    model_slots, tenant_id = ModelSlots(1), uuid4()

    for _ in range(2):
        with model_slots.take(tenant_id, wait_seconds=0), pytest.raises(Busy):
            model_slots.take(tenant_id, wait_seconds=0).__enter__()


def test_floods_always_leave_threads_for_the_next_tenant():
    model_slots = ModelSlots(MODEL_THREADS)

    with ExitStack() as held:
        assert [fill(model_slots, held) for _ in range(4)] == [240, 120, 60, 30]
