FROM debian:13 AS build
COPY . /src
RUN /src/scripts/package

FROM debian:13
COPY --from=build /src/build/packages/hotrow_*.deb /tmp/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      /tmp/hotrow_*.deb ca-certificates redis-server \
 && rm -rf /tmp/hotrow_*.deb /var/lib/apt/lists/* \
 && useradd --system --create-home --home-dir /var/lib/hotrow hotrow
USER hotrow
WORKDIR /var/lib/hotrow
EXPOSE 7411
ENTRYPOINT ["hotrow"]
# It reads /var/lib/hotrow/hotrow.toml, which must set server.api_key.
CMD ["serve", "--listen", "0.0.0.0:7411"]
