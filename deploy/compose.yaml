# All of Greenlight on one host, with a Docker engine of its own. It builds its image, so start in a clone of Greenlight:
#
#   export OPENAI_API_KEY=…
#   cd deploy && docker compose up --build --detach --wait
#   export GREENLIGHT_SERVER=127.0.0.1:7433 GREENLIGHT_TOKEN=$(docker compose exec -T greenlight cat /data/greenlight/token)
#   greenlight open
#
# Only this machine can reach it. For a team, change `ports`, and add the flags of docs/team.md to `command`.
name: greenlight
services:
  greenlight:
    image: greenlight:dev
    build: ..
    command: [serve, "--listen=:7433", "--http=:7480", "--public-url=http://127.0.0.1:7480", "--monitor=:9433"]
    environment:
      DOCKER_HOST: unix:///engine/docker.sock
      # These come from your shell, if it has them. In an address, localhost would be the container itself.
      GREENLIGHT_TOKEN: # the operator's, in place of the one that is made at the first start
      GREENLIGHT_MODEL:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
    ports: ["127.0.0.1:7433:7433", "127.0.0.1:7480:7480", "127.0.0.1:9433:9433"]
    volumes: ["data:/data", "engine:/engine", /tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, bash, -c, 'exec 3<>/dev/tcp/127.0.0.1/9433; printf "GET /readyz HTTP/1.0\r\n\r\n" >&3; grep -q " 200 " <&3']
      interval: 5s
    depends_on:
      engine: {condition: service_healthy}

  # IT IS PRIVILEGED: whoever escapes a sandbox into it has the host.
  engine:
    image: docker:28-dind
    privileged: true
    command: [dockerd, "--host=unix:///engine/docker.sock", --group=65532, --bridge=none, --iptables=false, --ip6tables=false, --ip-forward=false, --ip-masq=false]
    volumes: ["engine:/engine", "images:/var/lib/docker"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, docker, "--host=unix:///engine/docker.sock", version]
      interval: 5s
      start_period: 1m

volumes: {data: {}, engine: {}, images: {}}
