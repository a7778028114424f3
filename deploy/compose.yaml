# A shared Redis, two crawling instances, and a server that indexes both as they go.
# List your sites in data/seeds.txt, then:
#
#   echo "REDIS_PASSWORD=$(openssl rand -hex 24)" > deploy/.env
#   docker compose -f deploy/compose.yaml up --build
#
# The search page is at http://127.0.0.1:8000/. The dashboard needs the token that the server prints.
name: seine

x-seine: &seine
  build: { context: .., dockerfile: deploy/Dockerfile }
  volumes: ["crawls:/data", "../data/seeds.txt:/etc/seine/seeds.txt:ro"]
  stop_grace_period: 30s
  environment:
    SEINE_REDIS: redis://:${REDIS_PASSWORD:?put it in deploy/.env}@redis:6379
    SEINE_SEEDS: /etc/seine/seeds.txt

x-instance: &instance
  <<: *seine
  restart: on-failure
  depends_on: { redis: { condition: service_healthy } }

services:
  redis:
    image: redis:7.4
    user: redis
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put it in deploy/.env}
    # The password goes in on standard input, where `ps` does not show it. No port is published.
    command:
      - sh
      - -c
      - |
        exec redis-server /etc/redis/seine.conf --bind '*' - <<END
        requirepass "$$REDISCLI_AUTH"
        END
    volumes: ["redis:/data", "./redis.conf:/etc/redis/seine.conf:ro"]
    healthcheck: { test: [CMD-SHELL, redis-cli ping | grep PONG], interval: 2s, retries: 60 }

  instance-0:
    <<: *instance
    command: [crawl, --dir, /data/0, --instance-file, /instance-0]
    configs: [instance-0]

  instance-1:
    <<: *instance
    command: [crawl, --dir, /data/1, --instance-file, /instance-1]
    configs: [instance-1]

  server:
    <<: *seine
    restart: unless-stopped
    depends_on: [instance-0, instance-1]
    command: [serve, --follow, --dir, /data/0, --dir, /data/1, --chunks, /data/chunks, --host, 0.0.0.0]
    configs: [instance-0] # the dashboard steers the crawl through that instance's folder and settings
    ports: ["127.0.0.1:8000:8000"]

configs:
  instance-0: { content: "numInstances=2\ninstanceId=0\n" }
  instance-1: { content: "numInstances=2\ninstanceId=1\n" }

volumes:
  crawls:
  redis:
