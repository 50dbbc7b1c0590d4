# Three nodes and a router, to try Cleave on: POSTGRES_PASSWORD=secret docker compose up
x-node: &node
  image: postgres:17
  command: [postgres, -c, max_prepared_transactions=100]
  environment:
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the role postgres}
  healthcheck:
    test: [CMD, pg_isready, --host, 127.0.0.1]
    interval: 2s
    retries: 30

services:
  home:
    <<: *node
    volumes: ["home:/var/lib/postgresql/data"]
  n2:
    <<: *node
    volumes: ["n2:/var/lib/postgresql/data"]
  n3:
    <<: *node
    volumes: ["n3:/var/lib/postgresql/data"]

  router:
    build: .
    environment:
      CLEAVE_HOME: postgresql://postgres@home/postgres
      PGPASSWORD: ${POSTGRES_PASSWORD}
      # The ports are published on this machine's loopback only.
      CLEAVE_NO_TLS: "true"
    ports: ["127.0.0.1:6432:6432", "127.0.0.1:6480:6480"]
    stop_grace_period: 40s
    depends_on:
      home: {condition: service_healthy}
      n2: {condition: service_healthy}
      n3: {condition: service_healthy}

volumes:
  home:
  n2:
  n3:
