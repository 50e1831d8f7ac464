import pytest
from harness.shop import PRODUCTS, Pool, create_products


@pytest.fixture
def pool(hotrow, db):
    """Ten each of products 1, 2 and 3."""
    create_products(db, {1: 10, 2: 10, 3: 10})
    return Pool(hotrow.serve(db.config + PRODUCTS))
