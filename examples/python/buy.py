#!/usr/bin/env python3
"""Usage: buy.py ORDER_ID PRODUCT [QUANTITY]

Buys from the pool "products" of the hotrow at HOTROW_URL, with HOTROW_API_KEY if that is set.
"""

import os
import sys

from hotrow import Hotrow, HotrowError, SoldOut


def main(order_id: str, product: int, quantity: int = 1) -> None:
    shop = Hotrow(os.environ.get("HOTROW_URL", "http://127.0.0.1:7411"), api_key=os.environ.get("HOTROW_API_KEY"))
    try:
        order = shop.pool("products").reserve(order_id, {product: quantity})
        print(order.state)
    except SoldOut as refusal:
        print(f"only {refusal.items[0].available} left")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or not all(number.isdecimal() for number in sys.argv[2:]):
        sys.exit(__doc__)
    try:
        main(sys.argv[1], *map(int, sys.argv[2:]))
    except HotrowError as error:
        sys.exit(str(error))
