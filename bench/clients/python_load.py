"""One process with AsyncHotrow, in which 200 tasks order from one row. `run` describes the arguments and output."""

import asyncio
import json
import os
import secrets
import sys
import time

from hotrow import AsyncHotrow, AsyncPool

BUYERS = 200
WARM_UP_S = 1


class Load:
    def __init__(self, products: AsyncPool):
        self._products = products
        self._is_over = False
        self._total = 0

    async def run(self, seconds: float) -> dict[str, float]:
        result, _ = await asyncio.gather(self._measure(seconds), asyncio.gather(*(self._buy() for _ in range(BUYERS))))
        return {**result, "total": self._total}

    async def _buy(self) -> None:
        while not self._is_over:
            await self._products.reserve(secrets.token_hex(16), {1: 1})
            self._total += 1

    async def _measure(self, seconds: float) -> dict[str, float]:
        await asyncio.sleep(WARM_UP_S)
        start, before = time.monotonic(), self._total
        await asyncio.sleep(seconds)
        self._is_over = True
        return {"operations": self._total - before, "seconds": time.monotonic() - start}


async def main(mode: str, seconds: float) -> None:
    async with AsyncHotrow(os.environ["HOTROW_URL"], batching={"batched": True, "unbatched": False}[mode]) as shop:
        print(json.dumps(await Load(shop.pool("products")).run(seconds)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], float(sys.argv[2])))
