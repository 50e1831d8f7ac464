#!/usr/bin/env python3
"""Usage: buy.py ORDER_ID PRODUCT [QUANTITY]

Buys from the pool "products" of the hotrow at HOTROW_URL, with HOTROW_API_KEY if that is set.
"""

import http.client
import json
import os
import random
import sys
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from typing import Any

POOL = os.environ.get("HOTROW_URL", "http://127.0.0.1:7411") + "/v1/stock/products"
API_KEY = os.environ.get("HOTROW_API_KEY")
TRIES = 4
TIMEOUT_S = 15  # longer than hotrow's server.deadline


@dataclass
class Answer:
    status: int
    body: dict[str, Any]
    retry_after_s: float = 0


def post(route: str, body: dict[str, Any]) -> Answer:
    """No answer, or a proxy's error page, says as little as hotrow's 504 does."""
    headers = {"Authorization": f"Bearer {API_KEY}"} if API_KEY else {}
    request = urllib.request.Request(f"{POOL}/{route}", json.dumps(body).encode(), headers)
    try:
        try:
            response = urllib.request.urlopen(request, timeout=TIMEOUT_S)
        except urllib.error.HTTPError as problem:
            response = problem
        with response:
            return Answer(response.status, json.load(response), float(response.headers.get("Retry-After", 0)))
    except (OSError, http.client.HTTPException, ValueError) as failure:
        return Answer(504, {"code": "outcome_unknown", "detail": str(failure)})


def insist(route: str, body: dict[str, Any]) -> tuple[Answer, bool]:
    """Sends the same id until it gets a verdict. Gives the last answer, and whether some try's outcome is unknown."""
    unsure = False
    for attempt in range(1, TRIES + 1):
        answer = post(route, body)
        unsure = unsure or (answer.status >= 500 and answer.status != 503)
        if answer.status < 500 or attempt == TRIES:
            break
        time.sleep(answer.retry_after_s + random.uniform(0, 0.1 * 2**attempt))
    return answer, unsure


def buy(order_id: str, product: str, quantity: int) -> str:
    """Gives "confirmed", or the code that says why not. Only "outcome_unknown" may leave stock taken."""
    answer, unsure = insist("reserve", {"id": order_id, "items": [{"key": product, "quantity": quantity}]})
    if answer.status == 200:
        return str(answer.body["state"])
    code = str(answer.body.get("code"))
    if not unsure or code == "id_reused":  # another order has that id, and is not ours to release
        return code
    # An earlier try may have taken the stock, or may still be on its way. A release settles both.
    released, _ = insist("release", {"id": order_id})
    if released.status != 200:
        return "outcome_unknown"
    return code if answer.status < 500 else "unavailable"


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    outcome = buy(sys.argv[1], sys.argv[2], int(sys.argv[3]) if len(sys.argv) == 4 else 1)
    print(outcome)
    sys.exit(0 if outcome == "confirmed" else 1)
