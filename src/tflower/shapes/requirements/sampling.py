"""Requirements of stateless random ops."""

from __future__ import annotations

from tflower.shapes.requirements.table import (
    Given,
    require,
    require_at_least,
    require_rank,
    require_scalars,
    require_shape,
    require_that,
    requirement,
    stated_shape,
)


@requirement("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg")
def seeding(seed: Given) -> None:
    require_shape(seed, [2])


def _drawing(shape: Given, *ends: Given) -> None:
    sizes = stated_shape(shape, None)
    require_scalars(*ends)
    if ends and ends[0].known and ends[1].known and 0 not in (sizes or ()):
        require(ends[0].known < ends[1].known, "'minval' must be below 'maxval'")


@requirement("StatelessRandomUniform", "StatelessRandomNormal")
@requirement("StatelessRandomUniformInt", "StatelessRandomUniformFullInt")
def seeded(shape: Given, seed: Given, *ends: Given) -> None:
    seeding(seed)
    _drawing(shape, *ends)


@requirement("StatelessRandomUniformV2", "StatelessRandomNormalV2")
@requirement("StatelessRandomUniformIntV2", "StatelessRandomUniformFullIntV2")
def keyed(shape: Given, key: Given, counter: Given, alg: Given, *ends: Given) -> None:
    require_shape(key, [1])
    require_scalars(alg)
    least = 1 if alg.known == (2,) else 2  # ThreeFry counts in 64 bits
    require_that(counter, counter.rank == 1 and counter.size >= least, f"hold {least} numbers")
    _drawing(shape, *ends)


@requirement("StatelessMultinomial")
def multinomial(logits: Given, num_samples: Given, seed: Given) -> None:
    require_rank(logits, 2)
    require_that(logits, logits.shape[1], "have at least one class")
    require_scalars(num_samples)
    require_at_least(num_samples, 0)
    seeding(seed)
