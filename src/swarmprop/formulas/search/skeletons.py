"""A skeleton's parts as Python sees them, and the rewrites that make one read better."""

from __future__ import annotations

from typing import NamedTuple

from swarmprop._core import laws as kernels

FIRST_NODE = kernels.MOST_INPUTS  # as a feature


class Power(NamedTuple):
    feature: int
    exponent: float
    odd: bool = False
    free: bool = True


class Product(NamedTuple):
    """``node`` is the one in whose sum it stands."""

    node: int
    coefficient: float
    fixed: bool
    powers: tuple[Power, ...]


def products_of(law: kernels.Skeleton) -> list[Product]:
    return [Product(*term[:3], tuple(Power(*p) for p in term[3])) for term in law.products]


def power_law(powers: list[Power], sign: float, floor: int) -> kernels.Skeleton:
    product = Product(0, sign, False, tuple(powers))
    return kernels.Skeleton([("power", 0.0, False)], [product], floor, False)


def line(inputs: int) -> kernels.Skeleton:
    slopes = [Product(0, 1e-3, False, (Power(i, 1.0, True, False),)) for i in range(inputs)]
    return kernels.Skeleton(
        [("power", 0.0, False)], [Product(0, 1.0, False, ()), *slopes], 0, False
    )


def rewritten(law: kernels.Skeleton, products: list[Product]) -> kernels.Skeleton:
    return kernels.Skeleton(law.nodes, products, law.floor, law.heavy)


def with_a_parity_changed(law: kernels.Skeleton) -> list[kernels.Skeleton]:
    """Each law that has u or -u for one of its |u|, or the reverse."""
    products, laws = products_of(law), []
    for t, product in enumerate(products):
        for power in product.powers:
            powers = tuple(p._replace(odd=p.odd ^ (p is power)) for p in product.powers)
            for coefficient in (product.coefficient, -product.coefficient):
                changed = product._replace(coefficient=coefficient, powers=powers)
                laws.append(rewritten(law, [*products[:t], changed, *products[t + 1 :]]))
    return laws


def without_fractions(law: kernels.Skeleton, products: list[Product]) -> list[Product]:
    """Turn 1/(1 + k/x) into x/(k + x)."""
    for j, (function, _, _) in enumerate(law.nodes):
        inner = [p.powers for p in products if p.node == j]
        powers = [power for each in inner for power in each]
        users = [q for p in products for q in p.powers if q.feature == FIRST_NODE + j]
        if function != "power" or len(inner) != 2 or len(powers) != 1 or len(users) != 1:
            continue
        (power,), (user,) = powers, users
        if power.feature >= FIRST_NODE or power[1:] != (-1, False, False) or user.free:
            continue
        products = [
            _times(p, power.feature, 1 if p.node == j else -user.exponent * (user in p.powers))
            for p in products
        ]
    return products


def _times(product: Product, feature: int, exponent: float) -> Product:
    if not exponent:
        return product
    powers = {power.feature: power for power in product.powers}
    old = powers.pop(feature, Power(feature, 0.0, free=False))
    if old.exponent + exponent:
        powers[feature] = old._replace(exponent=old.exponent + exponent)
    return product._replace(powers=tuple(sorted(powers.values())))


def choose_leads(law: kernels.Skeleton, products: list[Product]) -> set[int]:
    """For each plain sum, the product that is written without a coefficient.

    That is x in x + k, and otherwise the one with fewest factors.
    """
    leads = set()
    for j, (function, _, _) in enumerate(law.nodes):
        own = [t for t, product in enumerate(products) if product.node == j]
        if j and function == "power":
            own.sort(
                key=lambda t: (
                    len(products[t].powers),
                    products[t].coefficient < 0,
                    products[t].powers,
                )
            )
            second = products[own[1]].powers
            shifted = len(own) == 2 and not products[own[0]].powers and len(second) == 1
            leads.add(own[shifted and second[0].feature < FIRST_NODE and second[0].exponent == 1])
    return leads
