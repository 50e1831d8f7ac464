"""For mypy alone: the blocking calls keep the types of the async ones. Strict mypy reports an unneeded ignore."""

from collections.abc import Iterator

from typing_extensions import assert_type

from hotrow import AsyncBoundReservation, AsyncHotrow, BoundReservation, Event, Hotrow, Item


def blocking(shop: Hotrow, cart: dict[int, int]) -> None:
    products = shop.pool("products")
    assert_type(products.reserve("a", cart, user="kim").confirm(), BoundReservation)
    assert_type(shop.stock.reserve("a", {"products": cart, "seats": [Item(any={"zone": "B"})]}), BoundReservation)
    assert_type(products.events(7), Iterator[Event])
    with shop.lock("report") as lease:
        assert_type(lease.token, int)
    products.reserve("a", cart, hold=600)  # type: ignore[arg-type]
    products.amend("a", cart)  # type: ignore[call-arg]
    products.reservation("a").extend(600)  # type: ignore[arg-type]
    shop.stock.reserve("a", cart)  # type: ignore[arg-type]


async def awaited(shop: AsyncHotrow, cart: dict[str, int]) -> None:
    assert_type(await shop.pool("coupons").reserve("a", cart), AsyncBoundReservation)
