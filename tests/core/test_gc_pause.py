import gc
import os

import pytest

from claw_core.gc_pause import gc_paused


def test_the_collector_is_left_as_it_was_found():
    with pytest.raises(KeyError), gc_paused():
        with gc_paused():
            pass
        assert not gc.isenabled()
        raise KeyError

    assert gc.isenabled()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process")
def test_a_child_that_is_forked_during_a_pause_collects():
    with gc_paused():
        child = os.fork() or os._exit(not gc.isenabled())

    assert os.waitpid(child, 0)[1] == 0
