from importlib import import_module

import pytest

from tests.fuzz.inputs import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_fuzz_target_reads_each_of_its_seeds(name):
    target = import_module(f"tests.fuzz.targets.{name}")
    assert target.SEEDS and target.WORDS
    for seed in target.SEEDS:
        assert target.check(seed.encode()), f"It is refused, so it leads the fuzzer nowhere: {seed}"
