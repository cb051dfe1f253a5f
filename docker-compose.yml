# A broker, two workers, the dashboard and a simulated shop, on one machine. See docs/deployment.md.
name: clickwake

x-clickwake: &clickwake
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &environment
    CLICKWAKE_BROKER: kafka:19092
    CLICKWAKE_WINDOW: 90d
  depends_on:
    kafka:
      condition: service_healthy

x-worker: &worker
  <<: *clickwake
  restart: unless-stopped
  stop_grace_period: 45s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9100/readyz')"]
    interval: 10s
    timeout: 5s
    start_period: 2m

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A client is sent on to the advertised address, which differs between the host and the other containers.
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      # By default, groups and transactions need three brokers.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # Otherwise a consumer that starts before the workers creates their topics, with the wrong settings.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 1m

  worker-1:
    <<: *worker
    command: [clickwake, run, --state, /var/lib/clickwake/state, --instance-id, worker-1]
    ports: ["127.0.0.1:9101:9100"]
    volumes: ["worker-1:/var/lib/clickwake"]

  worker-2:
    <<: *worker
    command: [clickwake, run, --state, /var/lib/clickwake/state, --instance-id, worker-2]
    ports: ["127.0.0.1:9102:9100"]
    volumes: ["worker-2:/var/lib/clickwake"]

  serve:
    <<: *clickwake
    restart: unless-stopped
    # Other containers can reach it, so it needs a token. Without one in your environment, it makes one and logs it.
    command:
      - sh
      - -c
      - >-
        [ -n "$$CLICKWAKE_TOKEN" ] || {
        export CLICKWAKE_TOKEN=$$(python -c 'import secrets; print(secrets.token_hex(24))');
        echo "Token for this run: $$CLICKWAKE_TOKEN"; };
        exec clickwake serve
    environment:
      <<: *environment
      CLICKWAKE_HOST: 0.0.0.0
      CLICKWAKE_TOKEN: ${CLICKWAKE_TOKEN:-}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 5s
      start_period: 2m

  producer:
    <<: *clickwake
    working_dir: /tmp
    command:
      - sh
      - -c
      - >-
        clickwake simulate --events ${DEMO_EVENTS:-1000000} --out shop.csv.gz &&
        exec clickwake produce shop.csv.gz --speed ${DEMO_SPEED:-300}

volumes:
  kafka:
  worker-1:
  worker-2:
