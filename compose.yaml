# The shop of examples/shop on MySQL and Redis:
#   HOTROW_API_KEY=a-long-secret docker compose up --build
# The database's password is for trying it out. Both ports are published to this machine alone.
services:
  hotrow:
    build: .
    init: true
    restart: on-failure
    stop_grace_period: 30s
    ports: ["127.0.0.1:7411:7411"]
    volumes: ["./examples/shop/hotrow.toml:/var/lib/hotrow/hotrow.toml:ro"]
    environment:
      HOTROW_API_KEY: ${HOTROW_API_KEY:?set it to the key that callers are to send}
      DATABASE_URL: mysql://shop:shop@mysql:3306/shop
      REDIS_URL: redis://redis:6379
    depends_on:
      mysql: {condition: service_healthy}
      redis: {condition: service_healthy}

  mysql:
    image: mysql:8.4
    ports: ["127.0.0.1:3306:3306"]
    volumes: ["mysql:/var/lib/mysql", "./examples/shop/shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro"]
    environment:
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
      MYSQL_DATABASE: shop
      MYSQL_USER: shop
      MYSQL_PASSWORD: shop
    healthcheck:
      # Over TCP, which is closed until shop.sql has been loaded.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1]
      interval: 2s
      retries: 90

  redis:
    image: redis:7
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  mysql:
  redis:
