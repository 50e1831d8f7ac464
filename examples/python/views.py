"""Counts views with the async client."""

import asyncio

from hotrow import AsyncHotrow


async def count_views(url: str, products: list[int]) -> None:
    async with AsyncHotrow(url) as shop:
        views = shop.counter("views")
        await asyncio.gather(*(views.add(product) for product in products))  # The client joins these into a batch.
