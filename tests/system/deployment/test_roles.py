"""API keys with roles."""

import json

import pytest

from harness.shop import PRODUCTS, create_products

ROLES = ["read", "write", "admin"]
KEYS = {role: f"secret-of-{role}" for role in ROLES}
CONFIG = "".join(f'[server.keys.{role}]\nkey = "{key}"\nrole = "{role}"\n' for role, key in KEYS.items())
OPEN = ["/healthz", "/readyz", "/", "/assets/{name}"]

# Every POST must be listed here, so that a new route cannot go without a decision.
POSTS = {
    "read": "batch",
    "write": "reserve confirm extend amend release add apply acquire renew join leave take enqueue cancel claim finish",
    "admin": "restock adjust flush run pause resume reset advance",
}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def needed_role(method, path):
    if method == "GET":
        return "read"
    (role,) = (role for role, verbs in POSTS.items() if path.rpartition("/")[2] in verbs.split())
    return role


@pytest.mark.databases("sqlite")
def test_every_route_needs_its_role_alone_and_in_a_batch(hotrow, db, redis):
    create_products(db, {1: 1})
    shop = hotrow.serve(CONFIG + db.config + redis.config + PRODUCTS, "--testing")
    paths = shop.request("GET", "/openapi.json", headers=bearer(KEYS["read"])).ok()["paths"]
    routes = [
        (method.upper(), path.replace("{pool}", "products").replace("{name}", "x"))
        for path, methods in paths.items()
        for method in methods
        if method in ("get", "post") and path not in OPEN and not path.startswith("/dashboard/sale")  # the demo's
    ]
    assert len(routes) > 35
    for method, path in routes:
        body = {"wrong": 1} if method == "POST" else None
        for headers in ({}, bearer("secret-of-nobody")):
            shop.request(method, path, body, headers).problem(401, "unauthorized")
        for role, key in KEYS.items():
            is_refused = ROLES.index(role) < ROLES.index(needed_role(method, path))
            alone = shop.request(method, path, body, bearer(key))
            assert (alone.status == 403) == is_refused and alone.status != 401, (role, path)
            if path.startswith("/v1/") and path != "/v1/batch":
                call = {"method": method, "path": path, "body": body}
                line = json.loads(shop.request("POST", "/v1/batch", {"calls": [call]}, bearer(key)).text)
                assert line["status"] == alone.status, (role, path)

    pages = ("/metrics", "/dashboard/overview")
    shown = [shop.request("GET", path, headers=bearer(KEYS["read"])).text for path in pages]
    assert not any("secret-of" in text for text in [*shown, shop.log])
    assert [shop.request("GET", "/v1/info", headers=bearer(key)).ok()["role"] for key in KEYS.values()] == ROLES


@pytest.mark.parametrize(
    "settings, cause",
    [
        ('key = "secret-1"', "server.keys.more.role"),
        ('key = "secret-1"\nrole = "root"', "server.keys.more.role"),
        ('key = ""\nrole = "read"', "server.keys.more.key"),
        ('key = "secret 1"\nrole = "read"', "bearer token"),
        ('key = "secret-of-admin"\nrole = "read"', "same value"),
    ],
)
def test_a_bad_key_is_refused_and_not_shown(hotrow, settings, cause):
    refused = hotrow.run("serve", config=f"{CONFIG}[server.keys.more]\n{settings}\n")
    assert refused.returncode == 1 and cause in refused.stderr and "secret" not in refused.stderr
