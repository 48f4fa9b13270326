# Copy .env.example to .env and fill it in, then: docker compose up --build --wait
name: fanboard

x-fanboard: &fanboard
  build: .
  init: true
  env_file:
    - path: .env
      required: false
  environment:
    FANBOARD_DATABASE_URL: postgresql://fanboard:${POSTGRES_PASSWORD:?Set it in .env.}@postgres:5432/fanboard
    FANBOARD_REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env.}@redis:6379/0
    FANBOARD_SUMMARY_MODEL: ${FANBOARD_SUMMARY_MODEL:?Set it in .env to the litellm model that verifies notes.}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-part: &part
  <<: *fanboard
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate:
      condition: service_completed_successfully
      # An upgrade is stop, migrate, start: Compose stops this part when it replaces `migrate`.
      restart: true
    redis:
      condition: service_healthy

x-checks: &checks
  interval: 15s
  timeout: 10s
  retries: 3
  start_period: 2m

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    # As installed, PostgreSQL logs the statement and the row behind an error, and they may quote a note.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    shm_size: 256mb
    environment:
      POSTGRES_USER: fanboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env.}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      <<: *checks
      # Over TCP, because the server that first sets the volume up listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fanboard]

  redis:
    image: redis:8
    restart: unless-stopped
    user: redis
    # Nothing is saved, since PostgreSQL holds the truth.
    command: [redis-server, --save, "", --appendonly, "no", --requirepass, "${REDIS_PASSWORD:?Set it in .env.}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env.}
    healthcheck:
      <<: *checks
      test: [CMD, redis-cli, -e, ping]

  migrate:
    <<: *fanboard
    command: [fanboard, migrate]
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *part
    command: [fanboard, api, --host, 0.0.0.0, --port, "8640"]
    ports:
      - ${PUBLISH_AT:-127.0.0.1:8640}:8640
    healthcheck:
      <<: *checks
      # /readyz also fails while either queue has no worker.
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8640/readyz')"]

  worker:
    <<: *part
    command: [fanboard, worker]
    # For a model that runs on the host. Docker Desktop has this name anyway.
    extra_hosts: ["host.docker.internal:host-gateway"]
    healthcheck:
      <<: *checks
      interval: 1m
      start_interval: 5s
      # Every worker answers, so look for this container's.
      test: [CMD, sh, -c, 'celery -A tasks inspect ping --timeout 2 | grep "@$$(hostname): OK"']

  beat:
    <<: *part
    command: [fanboard, beat]
    healthcheck:
      test: [CMD, fanboard, beat, --check]
      interval: 15s
      timeout: 10s
      start_period: 60s

volumes:
  postgres:
