"""Trains a network to balance a pole on a cart: python examples/pole_balancing.py

There are no target outputs and no gradient here, only how long an episode lasted, so backprop
cannot help. The push is noisy too, so an episode may last by luck. ``minimize`` notices that.
"""

import numpy as np

import swarmprop as sp

NETWORK = sp.Network([4, 8, 1], activation="tanh")
STEPS, TICK = 500, 0.02  # the longest episode, and the seconds in a step
GRAVITY, CART, POLE, HALF_LENGTH = 9.8, 1.0, 0.1, 0.5
PUSH, GUSTS = 10.0, 8.0  # newtons: the strongest push, and the deviation of the noise in it
LIMITS = np.array([2.4, np.inf, np.radians(12), np.inf])  # position, speed, angle, spin
SCALES = np.array([2.4, 2.0, np.radians(12), 2.0])


def episodes(W, rng):
    """The steps for which each row of weights keeps its own pole up and its cart on the track."""
    states = rng.uniform(-0.05, 0.05, (len(W), 4))
    steps, going = np.zeros(len(W)), np.arange(len(W))
    for _ in range(STEPS):
        # Inputs of (candidates, rows, 4) give each candidate its own state.
        wish = NETWORK.predict(W[going], states[:, None] / SCALES)[:, 0, 0]
        force = PUSH * np.tanh(wish) + GUSTS * rng.standard_normal(len(going))
        states = advance(states, force)
        up = (np.abs(states) < LIMITS).all(axis=1)
        states, going = states[up], going[up]
        steps[going] += 1
        if not len(going):
            break
    return steps


def advance(states, force):
    """A step of Euler's method, for a pole without friction."""
    _, speed, angle, spin = states.T
    sin, cos, mass = np.sin(angle), np.cos(angle), CART + POLE
    drive = (force + POLE * HALF_LENGTH * spin**2 * sin) / mass
    turn = (GRAVITY * sin - cos * drive) / (HALF_LENGTH * (4 / 3 - POLE * cos**2 / mass))
    shove = drive - POLE * HALF_LENGTH * turn * cos / mass
    return states + TICK * np.column_stack([speed, shove, spin, turn])


def train(seed=0, budget=2000):
    rng = np.random.default_rng([seed, 1])
    bounds = [(-2, 2)] * NETWORK.n_weights
    return sp.minimize(
        lambda W: -episodes(W, rng), bounds, vectorized=True, max_evals=budget, seed=seed
    )


if __name__ == "__main__":
    result = train()
    afresh = episodes(np.tile(result.x, (1000, 1)), np.random.default_rng(1))
    print(f"Reported: {-result.fun:.0f} +- {result.fun_error:.0f} steps of {STEPS}")
    print(f"In 1,000 new episodes: {afresh.mean():.0f}")
